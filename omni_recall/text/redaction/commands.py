"""Passwords on a command line. A short flag means one only after the right program."""

from collections.abc import Iterator

from omni_recall.text.redaction.scanning import Scan, Secret, compiled
from omni_recall.text.redaction.values import (
    QUOTED,
    is_ordinary_word,
    is_placeholder,
    looks_generated,
    unquoted,
)

_USER = r"""["']?[\w.@\\-]{0,100}"""
# What comes right before the password, for each group of programs.
_LEADS = {
    "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb 7z 7za rar unrar": "-p",
    "redis-cli valkey-cli keydb-cli redis-benchmark": r"-a\ +",
    "mongo mongosh mongodump mongorestore mongoimport mongoexport cqlsh cypher-shell": r"-p\ +",
    "sshpass": r"(?<=sshpass\ )-p\ *",
    "docker podman buildah skopeo helm oc az cf nerdctl": r"-p\ +",
    "sqlcmd bcp osql isql ipmitool mosquitto_pub mosquitto_sub zip unzip": r"-P\ *",
    "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd": r"-w\ *",
    "curl": rf"(?:-[a-zA-Z]{{0,4}}[uU]|--(?:proxy-)?user)[ =]?{_USER}:",
    "httpie xh": rf"(?:-a|--auth)[ =]{_USER}:",
    "smbclient rpcclient": rf"(?:-U|--user)[ =]?{_USER}%",
    "lftp": rf"-u\ {_USER},",
    "openssl": r"(?:-k\ +|pass:)",
    "keytool jarsigner": r"-(?:src|dest)?(?:store|key)pass\ +",
    "ssh-keygen": r"-[NP]\ +",
    "htpasswd": r"-[a-zA-Z]{0,3}b[a-zA-Z]{0,3}\ \S{1,100}\ \S{1,100}\ ",
    "influx clickhouse-client": r"-password\ +",
}
# For these the flag means a password only after `login`. Elsewhere it is a port or a project.
_AFTER_LOGIN = {"docker", "podman", "buildah", "skopeo", "helm", "oc", "az", "cf", "nerdctl"}
_LEAD_OF = {program: lead for programs, lead in _LEADS.items() for program in programs.split()}
_WORDS = frozenset(
    program.replace("_", "-").lstrip("7").partition("-")[0].encode() for program in _LEAD_OF
)
_PROGRAM = rf"(?<![\w-])({'|'.join(_LEAD_OF)})(?:\.exe)?(?=\ )"
_REST_OF_COMMAND = r"(?:\\\r?\n|(?!\ (?:&&|\|\|?|;)\ )[^\n]){0,600}"
# Whatever the program. A port mapping has a colon, and a path a slash.
_USER_THEN_PASSWORD = r"\ -u\ [\w.@-]{1,60}\ -p\ ([\w!@\#$%^&*+-]{1,200})(?![\w:/])"
_VALUE = rf"({QUOTED}|[!\#-&(-_a-~]+)"


def command_arguments(scan: Scan) -> Iterator[Secret]:
    text = scan.text
    if " -" not in text:
        return
    if " -p " in text:
        for login in compiled(_USER_THEN_PASSWORD).finditer(text):
            if looks_generated(login[1], 6) and not is_placeholder(login[1]):
                yield Secret(*login.span(1), "password")
    if _WORDS.isdisjoint(scan.words):
        return
    for program in compiled(_PROGRAM).finditer(text):
        rest = compiled(_REST_OF_COMMAND).match(text, program.end())
        if not rest or (program[1] in _AFTER_LOGIN and " login " not in rest[0][:20]):
            continue
        argument = compiled(rf"(?<=\s){_LEAD_OF[program[1]]}{_VALUE}")
        if found := argument.search(text, *rest.span()):
            start, end = unquoted(found[1])
            value = found[1][start:end] if start else found[1].rstrip(".,;)")
            prose = not start and value.isalpha() and is_ordinary_word(value)
            if not prose and not is_placeholder(value):
                start += found.start(1)
                yield Secret(start, start + len(value), "password")
