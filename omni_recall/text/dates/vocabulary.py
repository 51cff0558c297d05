"""The words for dates in English and Chinese, as tables and as pieces of regular expressions."""

# Stored terms and traits are made with these words, so a change here needs a migration.

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
CHINESE_WEEKDAYS = "一二三四五六日天"  # after 周 or 星期; the last two are both Sunday
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
SHORT_MONTHS = tuple(month[:3] for month in MONTHS)
SEASON_STARTS = {"spring": 3, "summer": 6, "fall": 9, "autumn": 9, "winter": 12}
SEASON_STARTS |= {"春": 3, "夏": 6, "秋": 9, "冬": 12}

NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
CHINESE_NUMERALS = "一二三四五六七八九十"
COUNTS = {"a": 1, "an": 1, "两": 2} | {
    word: value for words in (NUMBER_WORDS, CHINESE_NUMERALS) for value, word in enumerate(words, 1)
}

UNITS = ("day", "week", "month", "year")
CHINESE_UNITS = {"天": "day", "日": "day", "周": "week", "星期": "week", "礼拜": "week"}
CHINESE_UNITS |= {"月": "month", "年": "year"}

DAYS_AHEAD = {"day before yesterday": -2, "yesterday": -1, "today": 0, "tonight": 0}
DAYS_AHEAD |= {"tomorrow": 1, "day after tomorrow": 2}
DAYS_AHEAD |= {"大前天": -3, "前天": -2, "昨天": -1, "昨晚": -1, "今天": 0, "今晚": 0}
DAYS_AHEAD |= {"明天": 1, "明早": 1, "明晚": 1, "后天": 2, "大后天": 3}

WEEKDAY = f"(?:{'|'.join(WEEKDAYS)})"
CHINESE_WEEKDAY = f"(?:周|星期)[{CHINESE_WEEKDAYS}末]"  # or the weekend
MONTH = f"(?:{'|'.join(MONTHS)})"
SHORT_MONTH = f"(?:{'|'.join(SHORT_MONTHS)})"
UNIT = f"(?:{'|'.join(UNITS)})"
YEAR = r"(?:19|20)\d\d"
