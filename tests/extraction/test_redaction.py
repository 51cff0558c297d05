import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni_recall.text.redaction import MARK, redact

RANDOM = "Zq8xW2mN7vB4kL9pR3tY6uH1jD5sF0aC"
# Assembled here, so that secret scanners do not take this file for a leak.
KEYS = [
    *(prefix + RANDOM for prefix in ("sk-", "sk-ant-api03-", "ghp_", "xoxb-", "AIza", "hf_")),
    "AKIA" + RANDOM[:16].upper(),
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
    "-----BEGIN RSA PRIVATE" + f" KEY-----\n{RANDOM}\n-----END RSA PRIVATE KEY-----",
]


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("frame", ["use {} for now", "请用{}调用", '"{}"'])
def test_known_keys_go_wherever_they_stand(key, frame):
    assert redact(frame.format(key)) == frame.format(MARK)


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("My password is {}.", "sunshine"),
        ("My password is {}.", "darling"),
        ("the password for the staging db is {}, keep it safe", "Tr0ub4dor&3"),
        ("the wifi password is now {}", '"correct horse battery"'),
        ("I changed the password to {}", "hunter2"),
        ("log in with password {}", "hunter2"),
        ("my PIN is {}", "4821"),
        ("数据库密码是{}，别告诉别人", "abc123!"),
        ("密码：{}", "qwerty"),
        ("密码改成了 {}", "“芝麻开门”"),
        ("账号admin密码{}", "123456"),
        ("密钥是 {}", RANDOM),
        ("the API key is {}", RANDOM.lower()),
        ("export DB_PASSWORD={}", "letmein"),
        ("PGPASSWORD={} psql", "required"),
        ("AWS_SECRET_ACCESS_KEY = {}", f"{RANDOM}/+x"),
        ("SECRET_KEY={}", "changeme"),
        ("token={}", RANDOM * 20),
        ('{{"apiKey": {}, "port": 1}}', '"abcdefgh"'),
        ("password: {}\nport: 1", "s3cret"),
        ("postgres://app:{}@db.example/app", "p@ss:w0rd"),
        ("redis://:{}@localhost", "pw"),
        ("https://example.com/a?access_token={}&page=2", RANDOM),
        ("Authorization: Bearer {}", "abcdefghij"),
        ("curl -u me:{} example.com", "pw"),
        ("mysql -u root -p{} app", "pw1"),
    ],
)
def test_secrets_known_by_their_place(frame, secret):
    assert redact(frame.format(secret)) == frame.format(MARK)


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8, see DEC-0054 and src/auth/token.py",
        "The id is 123e4567-e89b-12d3-a456-426614174000",
        "The password is stored in Vault and the token is expired",
        "The password reset page needs a password manager",
        "密码是必填项，密码保存在 1Password",
        "max_tokens=4096 token_limit=100000 key=name",
        "password = os.environ['DB_PASSWORD']",
        "API_KEY=$API_KEY password: <your password>",
        "The primary key is user_id and the cache key is tenant_2024",
        "The ticket key is PROJ-1234 and the key is ~/.ssh/id_ed25519",
        "https://example.com:8080/a@b git@example.com:a/b.git",
        "task-runner-configuration-file sk-learn-compatible-estimators",
        "pin numpy to 1.26.4",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(), st.sampled_from(KEYS), st.text())
def test_no_surroundings_hide_a_key(before, key, after):
    assert RANDOM[:16].upper() not in redact(f"{before} {key} {after}").upper()
