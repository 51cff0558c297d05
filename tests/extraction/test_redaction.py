import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omni_recall.text.redaction import MARK, find_secrets, redact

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
        ("The NAS password was changed to {}.", "hunter2"),
        ("Use {} as the password for it", "hunter22"),
        ("Password (prod): {}", "hunter2"),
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
        ("Always connect with redis-cli -a {} -h cache", RANDOM[:10]),
        ("docker login -u ci -p {} registry.example", RANDOM[:10]),
        ("run `mongosh -u root --password {}`", "sunshine"),
        ("sqlcmd -S db -U sa -P {}", '"two words"'),
        ("deploy --api-key {} --now", RANDOM[:12]),
        ("Remember that my pw is {}", RANDOM[:10]),
        ("the db login is admin / {}.", "Tr0ub4dor&3"),
        ("username/password: ana/{}", RANDOM[:10]),
        ("帳號密碼是 admin / {}", RANDOM[:10]),
        ("我住在台中，資料庫密碼是 {}", RANDOM[:10]),
        ("金鑰為{}。", RANDOM),
        ("My passphrase is {}. It opens the safe.", "correct horse battery staple"),
        ("the wifi password is {}", "purple monkey dishwasher"),
        ("my card is {} until May", "4111 " + "1111 " * 2 + "1111"),
        ("卡号{}", "3782-" + "822463-10005"),
        ("and the CVV is {}.", "123"),
        ("Server=db;User Id=sa;Password={};Encrypt=true", RANDOM[:10]),
        ("Cookie: theme=dark; sessionid={}; lang=en", RANDOM),
        ("<password>{}</password>", "sunshine"),
        ('{{"private_key": "{}\\n", "id": 1}}', KEYS[-1].replace("\n", "\\n")),
        ("Bag Attributes\n{}\n\nIt was cut short.", KEYS[-1].rpartition("\n")[0]),
    ],
)
def test_secrets_known_by_their_place(frame, secret):
    text = frame.format(secret)
    assert redact(text) == frame.format(secret.replace(secret.strip('"“”'), MARK))
    assert redact(redact(text)) == redact(text)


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
        "password = getpass(); token: str; login(user=user, password=password)",
        "api_key=YOUR_API_KEY --password <password> token=xxx redis-cli -a $REDIS_PASSWORD",
        "The --password option prompts; docker run -p 8080:80; mysql -p app",
        "The password is too short and the passphrase is stored in the agent",
        "Order 4111" + "1111" * 3 + " shipped at 1700000000000, parcel 4111 1111 1111 1112",
        "The login page is at auth/login2 and the tests pass: 1234",
        "postgres://app:[vault:PASSWORD_0a1b2c3d]@db and my pw is [redacted]",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(), st.sampled_from(KEYS), st.text())
def test_no_surroundings_hide_a_key(before, key, after):
    assert RANDOM[:16].upper() not in redact(f"{before} {key} {after}").upper()


PIECES = [
    *[
        "password",
        "is",
        "my",
        "pw",
        "=",
        ":",
        "/",
        "token",
        "key",
        "login",
        "redis-cli",
        "-a",
        "--password",
        "Cookie:",
        "sid=",
        "密碼",
        "是",
    ],
    *(" ", " ", "\n", '"', "@", "://", "İ", "admin", "horse", RANDOM[:9], KEYS[0], MARK),
]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12), st.sampled_from(["", " "]))
def test_spans_are_apart_and_redacting_twice_changes_nothing(pieces, space):
    text, end = space.join(pieces), 0
    for secret in find_secrets(text):
        assert end <= secret.start < secret.end <= len(text)
        assert secret.kind.replace("_", "").isalpha() and secret.kind.islower()
        end = secret.end
    assert redact(redact(text)) == redact(text)
