import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from lapse.redact import Redactor
from lapse.transcript.formats.tools import call_entry, result_entry
from lapse.transcript.redacting import redacted

FAKE = "Fake0" * 8
KEY = "sk-" + FAKE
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
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert Redactor().text(code) == code


@pytest.mark.parametrize("joint", ["\n", "\\n", "\n+", "\n    12\t"])
@pytest.mark.parametrize("lines", [PEM_LINES, PEM_LINES[:2]])
def test_a_private_key_goes_and_its_lines_stay(joint, lines):
    expected = ["REDACTED_PRIVATE_KEY_1" if "Fake" in line else line for line in lines]
    assert Redactor().text(joint.join(lines)) == joint.join(expected)


@pytest.mark.parametrize("piece", ["a", "a@", "@a.", "eyJ-", "://a:", "token=", "\\", "home/", PEM_LINES[0]])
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
