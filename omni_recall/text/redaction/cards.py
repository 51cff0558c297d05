"""Payment cards: a number with an issuer's prefix and a right check digit, and its code."""

from collections.abc import Iterator

from omni_recall.text.redaction.scanning import Scan, Secret, compiled

_DIGIT_SHAPES = bytes.maketrans(b"123456789-", b"000000000 ")
_NUMBER = r"""
    (?<![\w.+/=-])(?<!\d{4}\ )
    (?: \d{14,19} | 62\d\d([ -])\d{4}\1\d{4}\1\d{4}\1\d{3}
      | \d{4}([ -])(?:\d{4}\2\d{4}\2\d{4} | \d{6}\2\d{4,5}) )
    (?![\w-]|\.\d|\ \d{4}\ \d{4})
"""
_ISSUED = r"""
    4\d{15} | 5[1-5]\d{14} | 2(?:22[1-9]|2[3-9]\d|[3-6]\d\d|7[01]\d|720)\d{12} | 3[47]\d{13}
  | 6(?:011|5\d\d|4[4-9]\d)\d{12} | 62\d{14,17} | 35(?:2[89]|[3-8]\d)\d{12}
  | 3(?:0[0-5]|[68]\d)\d{11}
"""
# One number in ten passes the check by chance, so a number that is named as another kind stays.
_ANOTHER_KIND = r"""(?i)
    (?: (?:order|invoice|tracking|serial|ticket|ref|reference|transaction|imei|parcel|shipment
          |booking|timestamp|seed|(?<![a-z])id)[ _]?(?:number|no\.?|id|code)?
      | (?:[订訂]单|訂單|[单單]|[编編]|流水|序列|身份[证證])[号號]?[码碼]? )
    (?:\ is|\ was|是|[为為])?[\ :：\#="']{0,4}$
"""
_CODE = r"""(?i)
    (?: \b(?:cv[vc]2?|(?:card\ )?security\ code)(?:\ (?:code|number))? | 安全[码碼] )
    ["']?\ ?(?:is|[:=：是为為])?\ ?["']?(\d{3,4})(?![\w-]|\.\d)
"""
_CODE_WORDS = frozenset((b"cvv", b"cvc"))


def card_numbers(scan: Scan) -> Iterator[Secret]:
    text, shapes = scan.text, scan.ascii.translate(_DIGIT_SHAPES)
    if b"0000 0000" in shapes or b"00000000000000" in shapes:
        for number in compiled(_NUMBER).finditer(text):
            digits = number[0].replace(" ", "").replace("-", "")
            before = text[max(0, number.start() - 30) : number.start()]
            if _is_card(digits) and not compiled(_ANOTHER_KIND).search(before):
                yield Secret(*number.span(), "card_number")
    if not _CODE_WORDS.isdisjoint(scan.words) or "security code" in scan.lower or "安全" in text:
        yield from (Secret(*code.span(1), "card_code") for code in compiled(_CODE).finditer(text))


def _is_card(digits: str) -> bool:
    if not compiled(_ISSUED).fullmatch(digits):
        return False
    doubled = "".join(str(2 * int(digit)) for digit in digits[-2::-2])  # Luhn's check
    return sum(map(int, digits[::-2] + doubled)) % 10 == 0
