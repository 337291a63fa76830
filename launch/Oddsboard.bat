@echo off
rem Starts Oddsboard on Windows. The first run fetches uv, Python and the libraries; later ones need no network.
setlocal
pushd "%~dp0.." || goto stop
if not exist app.py (
  echo Extract the whole zip file first, and start Oddsboard from the extracted folder.
  goto close
)
rem The libraries stay out of this folder, which may be synchronised, and whose path may be too long for them.
set "OWN=%LOCALAPPDATA%\Oddsboard"
set "PATH=%PATH%;%OWN%\uv"
set "UV_UNMANAGED_INSTALL=%OWN%\uv"

where uv >nul 2>nul
if errorlevel 1 (
  echo Fetching uv, which installs Python for Oddsboard alone.
  powershell -NoProfile -ExecutionPolicy Bypass -Command "irm https://astral.sh/uv/install.ps1 | iex"
)
if not exist "%OWN%\python\Scripts\python.exe" uv venv --quiet --clear --no-project --python "3.14" "%OWN%\python"
uv pip install --compile-bytecode --python "%OWN%\python" -r requirements.txt || goto stop
echo Oddsboard opens in your browser. Keep this window open while you work.
"%OWN%\python\Scripts\python.exe" -m streamlit run app.py %* || goto close
exit /b 0

:stop
echo Oddsboard could not be set up. Check the internet connection, and start it again.
:close
pause
exit /b 1
