finite <- function(x) replace(x, !is.finite(x), NA)
power <- function(x, y) finite(x^y + 0 * (x + y))
AND <- function(...) Reduce(`&`, list(...))
OR <- function(...) Reduce(`|`, list(...))
IF <- function(test, yes, no) ifelse(rep_len(test, nrow(d)) == 1, yes, no)
ROUND <- function(x, digits) finite(sign(x) * floor(round(abs(x) * 10^digits, 8) + 0.5) / 10^digits)
DATE <- function(y, m, d) {
  exists <- y >= 1000 & y <= 9999 & y %% 1 == 0 & m %% 1 == 0 & d %% 1 == 0 & d <= 31
  ifelse(exists, as.numeric(as.Date(paste(y, m, d, sep = "-"), "%Y-%m-%d")), NA)
}
date_text <- function(x, form = "%Y-%m-%d") format(as.Date(floor(x), origin = "1970-01-01"), form)
date_part <- function(x, form) as.numeric(date_text(x, form))
days <- function(x, month_first, latest, names, months) {
  words <- regmatches(tolower(x), gregexpr("[0-9]+|[^0-9 ,.:/-]+", tolower(x)))
  part <- function(at) vapply(words, function(each) each[at], "")
  value <- function(at) ifelse(part(at) %in% names, months[match(part(at), names)], suppressWarnings(as.numeric(part(at))))
  year_first <- value(1) > 999
  turned <- part(1) %in% names | (month_first & !year_first & !part(2) %in% names)
  year <- ifelse(year_first, value(1), value(3))
  found <- DATE(ifelse(year < 100, latest - (latest - year) %% 100, year), ifelse(turned, value(1), value(2)),
    ifelse(year_first, value(3), ifelse(turned, value(2), value(1))))
  ifelse(grepl("^[0-9]{1,5}([.][0-9]+)?$", x), floor(suppressWarnings(as.numeric(x))) - 25569, found) # Excel's count
}
