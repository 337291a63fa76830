"""A browser without the drawing: it speaks Streamlit's protocol, so that ten can run at once on two cores."""

import json

import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect


class Client:
    def __init__(self, url):
        self.url, self.http, self.page, self.widgets = url, requests.Session(), "", {}
        self.http.trust_env = False
        self.http.get(url, headers={"Accept": "text/html"})
        self.http.get(f"{url}/_stcore/health")
        cookies = {"Cookie": "; ".join(f"{name}={value}" for name, value in self.http.cookies.items())}
        self.socket = connect(
            f"{url.replace('http', 'ws')}/_stcore/stream",
            additional_headers=cookies,
            max_size=None,
            max_queue=None,
            proxy=None,
        )

    def __enter__(self):
        self.socket.__enter__()
        self.show("")
        return self

    def __exit__(self, *_):
        self.socket.close()

    def _run(self, change=lambda states: None, until=None):
        message, shown = BackMsg(), []
        message.rerun_script.page_name = self.page
        change(message.rerun_script.widget_states.widgets)
        self.socket.send(message.SerializeToString())
        while True:
            received = ForwardMsg.FromString(self.socket.recv(timeout=90))
            if received.HasField("new_session"):
                self.session = received.new_session.initialize.session_id
            if received.delta.add_block.HasField("tab_container"):
                self.widgets[received.delta.add_block.tab_container.id] = ""
            if kind := received.delta.new_element.WhichOneof("type"):
                element = getattr(received.delta.new_element, kind)
                shown.append(str(element))
                if getattr(element, "id", ""):
                    self.widgets.pop(element.id, None)
                    self.widgets[element.id] = getattr(element, "label", "")
            finished = (
                received.HasField("script_finished") and received.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY
            )
            if (until in "".join(shown) and "Cancel" in "".join(shown)) if until else finished:
                return "\n".join(shown)

    def _id(self, name):
        return [key for key, label in self.widgets.items() if label == name or f"-{name}" in key][-1]

    def show(self, page):
        self.page = page
        return self._run()

    def set(self, key, value):
        given = {"string_array_value": {"data": value}} if isinstance(value, list) else {"string_value": value}
        return self._run(lambda states: states.add(id=self._id(key), **given))

    def click(self, label, until=None):
        return self._run(lambda states: states.add(id=self._id(label), trigger_value=True), until)

    def upload(self, name, content):
        if "Describe a column" in self.show(""):
            self.set("data tab", "Open another file")
        file_id = f"file{len(self.widgets)}"
        token = {"X-Xsrftoken": self.http.cookies["_streamlit_xsrf"]}
        self.http.put(
            f"{self.url}/_stcore/upload_file/{self.session}/{file_id}", files={"file": (name, content)}, headers=token
        ).raise_for_status()
        uploaded = {"uploaded_file_info": [{"name": name, "size": len(content), "file_id": file_id}]}
        return self._run(lambda states: states.add(id=self._id("data file"), file_uploader_state_value=uploaded))

    def open(self, name, frame, analysis):
        self.upload(name, frame.to_csv(index=False).encode())
        self.upload("analysis.json", json.dumps(analysis).encode())
