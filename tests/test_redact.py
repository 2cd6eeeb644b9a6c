import json
import random
import re
import string
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lapse.redact import Redactor
from lapse.transcript.redacting import redacted
from lapse.transcript.tools import call_entry, result_entry

FAKE = "Fake0" * 8
KEY = "sk-" + FAKE
SCRAMBLED = "fAkE7" * 8
PEM_LINES = ["-----BEGIN RSA " + "PRIVATE KEY-----", FAKE + FAKE, "Fake0==", "-----END RSA PRIVATE KEY-----"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"use {KEY}.", "use REDACTED_TOKEN_1."),
        (rf"first\nghp_{FAKE}", r"first\nREDACTED_TOKEN_1"),
        ("AKIA" + "FAKE" * 4, "REDACTED_TOKEN_1"),
        (f"eyJ{FAKE}.eyJ{FAKE}.{FAKE}", "REDACTED_TOKEN_1"),
        (f"Authorization: Bearer {FAKE}", "Authorization: Bearer REDACTED_TOKEN_1"),
        ("postgres://app:fa@ke@db.corp.io/x", "postgres://app:REDACTED_PASSWORD_1@db.corp.io/x"),
        ("DB_PASSWORD=fakefake", "DB_PASSWORD=REDACTED_PASSWORD_1"),
        ("DB_PASSWORD=fakesecret", "DB_PASSWORD=REDACTED_PASSWORD_1"),
        (f"SHOP_KEY={FAKE} run --token {FAKE}", "SHOP_KEY=REDACTED_TOKEN_1 run --token REDACTED_TOKEN_1"),
        ("curl -s -u ann:fake x.io", "curl -s -u ann:REDACTED_PASSWORD_1 x.io"),
        ("password: fake123", "password: REDACTED_PASSWORD_1"),
        (r"{\"password\": \"fake one\"}", r"{\"password\": \"REDACTED_PASSWORD_1\"}"),
        (f"apiKey = '{FAKE}'", "apiKey = 'REDACTED_TOKEN_1'"),
        (f"https://x.io/?token={FAKE}&page=2", "https://x.io/?token=REDACTED_TOKEN_1&page=2"),
        (r"To:\nann.lee@corp.io.", r"To:\nperson1@redacted.invalid."),
        ("/home/ann/a.py /Users/bob /home/ann.", "/home/user1/a.py /Users/user2 /home/user1."),
        (r"C:\Users\Ann Lee\app", r"C:\Users\user1\app"),
        (r"C:\\Users\\ann\\app \/home\/ann\/app", r"C:\\Users\\user1\\app \/home\/user1\/app"),
        ("projects/-home-ann-app C--Users-ann-app", "projects/-home-user1-app C--Users-user1-app"),
        ("/Users/ann.lee/a -Users-ann-lee-a", "/Users/user1/a -Users-user1-a"),
        ("Author: Ann Lee <ann@corp.io>", "Author: REDACTED_NAME_1 <person1@redacted.invalid>"),
        ("Signed-off-by: alee <a@corp.io>", "Signed-off-by: REDACTED_NAME_1 <person1@redacted.invalid>"),
        (f"shop_pat_{SCRAMBLED[:25]} ends in {SCRAMBLED[:25]}", "REDACTED_TOKEN_1 ends in REDACTED_TOKEN_1"),
        ("drwxr-x--- 2 ann ann 64 Jan 1 a", "drwxr-x--- 2 user1 user1 64 Jan 1 a"),
        ("drwxr-x---@ 2 ann  staff  64 Jan 1 a", "drwxr-x---@ 2 user1  staff  64 Jan 1 a"),
        ("/home/ann: ann plans a banner", "/home/user1: user1 plans a banner"),
        ("/Users/max/a.py: max(a, b)", "/Users/user1/a.py: max(a, b)"),
        ("/Users/annabel/a on Annabels-Laptop", "/Users/user1/a on user1s-Laptop"),
        (f"https://{SCRAMBLED}@git.corp.io/a", "https://REDACTED_TOKEN_1@git.corp.io/a"),
        ("MAIL_PASSWORD=f4ke&(k;e! run", "MAIL_PASSWORD=REDACTED_PASSWORD_1 run"),
        ("Host=db;Pwd=f4kefake;Pool Size=4", "Host=db;Pwd=REDACTED_PASSWORD_1;Pool Size=4"),
        (f"\x1b[31msk-\x1b[0m{FAKE} ok", "\x1b[31mREDACTED_TOKEN_1 ok"),
    ],
)
def test_what_is_private_is_replaced_once_and_for_all(before, after):
    assert Redactor().text(before) == after
    assert Redactor().text(after) == after


@pytest.mark.parametrize(
    "code",
    [
        "token = next_token(stream)",
        "password = form.password2",
        "def login(password: str, token: Token | None = None, max_token=4096):",
        'API_KEY = os.environ["API_KEY"]',
        "PASSWORD=${DB_PASSWORD}",
        '{"password": "Password", "token": "identifier"}',
        "postgres://app:${PASSWORD}@db/x http://localhost:8080/a",
        "git@github.com:a/b.git icon@2x.png react@18.2.0 ann@example.com",
        "+@pytest.mark.slow\\n@app.route",
        "src/home/index.tsx https://x.io/home/about /api/users/7 --home-dir-mode my-home-page-title",
        "task-list-with-a-long-name-here sk-learn-is-a-library-for-models",
        'router.post("/home/basket/:id", add) <a href="/home/orders"> DELETE /Users/7/roles',
        "{ path: '/home/orders' } import Hero from '@/home/Hero'",
        "scores = query@keys.T + self.bias@state.to(device)",
        "token: utf8Decoder, password: hashedPassword2, secret = config.v2.secret",
        '{"password": "min:12", "new_password": "Mot de passe", "old_password": "パスワード"}',
        '{"token": "Utf8StringToken", "eos_token": "<|end|>", "password": "auth.errors.weak"}',
        "CACHE_KEY=user_profile_v2_2031 PASSWORD_MIN_LENGTH=12 PASSWORD_FILE=/run/secrets/db1",
        "API_KEY=your_key_here TOKEN=$(cat t) PASSWORD=changeme PASSWORD=[A-Za-z0-9]+",
        "--- PASS: TestLogin2 (0.01s)\nfirst_pass = result2\nthe password is base64-encoded",
        "verdict = ok ? 'pass' : 'fail'; Author: commit.Author, From: address <string>",
        "mysql -u root -p shop; docker run mysql -p3306:3306",
        "-rw-r--r-- 1 root wheel 64 Jan 1 a\nUSER=postgres",
        "commit " + "0f1a2e" * 6 + " session_id=0f1a2e3b-0f1a-4f1a-8f1a-0f1a2e3b4c5d",
        f'toolu_{SCRAMBLED} "etag": "{SCRAMBLED}" sha512-{SCRAMBLED}== base64,{SCRAMBLED * 4}',
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert Redactor().text(code) == code


@pytest.mark.parametrize("joint", ["\n", "\\n", "\n+", "\n    12\t"])
@pytest.mark.parametrize("lines", [PEM_LINES, PEM_LINES[:2]])
def test_a_private_key_goes_and_its_lines_stay(joint, lines):
    expected = ["REDACTED_PRIVATE_KEY_1" if "Fake" in line else line for line in lines]
    assert Redactor().text(joint.join(lines)) == joint.join(expected)


@pytest.mark.parametrize(
    "piece",
    ["a", "a@", "@a.", "eyJ-", "://a:", "token ", "key-", "\\", "home/", "curl ", "sk-", PEM_LINES[0]],
)
def test_a_flood_of_near_misses_comes_through(piece):
    flood = piece * (100_000 // len(piece))
    assert Redactor().text(flood) == flood


def test_a_json_value_is_redacted_throughout():
    value = {"/home/ann": [KEY, 7, None], "password": "fakefake"}
    assert Redactor().value(value) == {
        "/home/user1": ["REDACTED_TOKEN_1", 7, None],
        "password": "REDACTED_PASSWORD_1",
    }


def test_threads_agree_on_placeholders_and_the_preview_counts_them():
    redactor = Redactor()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(redactor.text, [KEY] * 40)) == {"REDACTED_TOKEN_1"}
    assert redactor.preview() == ["token sk-Fak… (43 characters) → REDACTED_TOKEN_1, 40 times"]


def test_entries_keep_their_identity_links_and_valid_arguments():
    call = call_entry("Write", "c1", {"file_path": "/home/ann/a.env", "content": f'a\n"{KEY}"'})
    call.result, call.turn = result_entry("c1", "Wrote /home/ann/a.env"), 3
    harmless, redactor = result_entry("c2", "ok"), Redactor()
    new_call, new_result, same = redacted([call, call.result, harmless], redactor)

    assert json.loads(new_call.text)["content"] == new_call.actions[0].hunks[0].new == 'a\n"REDACTED_TOKEN_1"'
    assert (new_call.result, new_call.turn, same) == (new_result, 3, harmless)
    assert redacted([call], redactor) == [new_call]
    assert [line.rpartition(", ")[2] for line in redactor.preview()] == ["2 times", "once"]


SECRET_SHAPES = [
    "SMTP_PASS={}",
    "SHOP_API_KEY_STAGING={}",
    "  signing_secret: {}",
    "mail.password={}",
    "<password>{}</password>",
    '<add key="MailPassword" value="{}" />',
    '{{"name": "MAIL_PASSWORD", "value": "{}"}}',
    'variable "mail_password" {{\n  default = "{}"\n}}',
    'getenv("MAIL_PASSWORD", "{}")',
    "${{MAIL_PASSWORD:-{}}}",
    "const apiKey: string = '{}';",
    "ENV SHOP_TOKEN {}",
    "| password | {} |",
    "The password for staging is {}.",
    "\x1b[32mtoken\x1b[0m: \x1b[33m{}\x1b[0m",
    "X-Shop-Key: {}",
    "Authorization: Shop {}",
    "Set-Cookie: visit={}; Path=/",
    "https://files.corp.io/a?expires=9&Signature={}",
    "https://chat.corp.io/api/webhooks/42/{}",
    "amqp://shop:{}@queue",
    "shop:{}@tcp(db:3306)/shop",
    "mysqldump -h db -p{} shop",
    "sshpass -p '{}' scp a b",
    "echo {} | sudo -S make install",
    "ALTER USER shop IDENTIFIED BY '{}';",
    "machine corp.io\n  login shop\n  password {}",
    "kind: Secret\ndata:\n  shop: {}",
]
ACCOUNT_SHAPES = [
    "/home/{}/shop",
    '"cwd": "/home/{}"',
    "Output saved to: /Users/{}/out",
    "Read @/home/{}/notes",
    "GET /Users/{}/shop/main.js",
    "d:/users/{}/shop",
    r"\\wsl$\Debian\home\{}\shop",
    "open?path=%2FUsers%2F{}%2Fshop",
    "sessions/--home-{}-shop--",
    "lrwxrwxrwx. 1 {} wheel 9 Jan 1 a",
    "uid=501({}) gid=20(staff)",
    "LOGNAME={}",
    "{}@laptop:~/shop$ make",
    "ssh -p 22 {}@10.0.0.2",
]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
# Too short to be taken for a key where nothing says that it is one.
secrets = st.integers().map(
    lambda seed: "fAk3" + "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=24))
)
fragments = st.sampled_from([*SECRET_SHAPES, *ACCOUNT_SHAPES, *"\"'\\\n =:@/", "\\n", "\x1b[0m", *PEM_LINES])
jumbles = st.lists(fragments | secrets | st.text(max_size=6), max_size=12).map("".join)


@pytest.mark.parametrize("shape", SECRET_SHAPES)
@settings(seeded, max_examples=10)
@given(secrets)
def test_a_secret_goes_before_and_after_the_place_that_gives_it_away(shape, secret):
    assert Redactor().text(f"Try {secret} now") == f"Try {secret} now"
    before, during, after = Redactor().value([f"Try {secret} now", shape.format(secret), f"x{secret}x"])
    placeholder = before.split()[1]
    assert placeholder.startswith("REDACTED_")
    assert (during, after) == (shape.format(placeholder), f"x{placeholder}x")


@pytest.mark.parametrize("shape", ACCOUNT_SHAPES)
@settings(seeded, max_examples=10)
@given(st.from_regex(r"[a-z]{2,6}fake", fullmatch=True))
def test_an_account_goes_before_and_after_the_place_that_gives_it_away(shape, name):
    texts = [f"Ask {name.title()}.", shape.format(name), f"chown {name}:{name} a"]
    assert Redactor().value(texts) == ["Ask user1.", shape.format("user1"), "chown user1:user1 a"]


@seeded
@given(secrets, st.integers(0, 3))
def test_a_secret_is_recognised_however_deep_in_json_it_is(secret, depth):
    text = f'# mail\npassword = "{secret}"\n'
    for _ in range(depth):
        text = json.dumps({"output": text})
    assert Redactor().text(text) == text.replace(secret, "REDACTED_PASSWORD_1")


@seeded
@given(secrets, st.sampled_from("/+&@#"))
def test_a_known_secret_goes_in_its_other_spellings(start, sign):
    secret = f"{start}{sign}fAk3"
    redactor = Redactor()
    redactor.learn({"password": secret})
    for spelling in (secret, quote(secret, safe=""), b64encode(secret.encode()).decode(), secret[:20]):
        assert re.fullmatch(r"\(REDACTED_[A-Z]+_\d\)", redactor.text(f"({spelling})"))


@seeded
@given(jumbles, jumbles, secrets)
def test_no_surroundings_hide_a_known_secret(before, after, secret):
    redactor = Redactor()
    redactor.learn(f"SHOP_TOKEN={secret}")
    assert secret not in redactor.text(before + secret + after)


@seeded
@given(jumbles)
def test_a_text_changes_only_if_the_preview_says_so_and_keeps_its_lines(text):
    redactor = Redactor()
    after = redactor.text(text)
    assert (after != text) == bool(redactor.preview())
    assert after.count("\n") == text.count("\n")
