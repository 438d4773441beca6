import base64
import hashlib
import json
import random
import string
import uuid

import pytest
from fake_secrets import noise, private_key, token

from loom_cli.secrets.rules import find_secrets, masked

HEX, UPPER = "0123456789abcdef", string.ascii_uppercase + "234567"
TOKENS = {
    "AWS access": "AKIA" + noise(16, alphabet=UPPER),
    "GitHub": token(),
    "GitHub token": "github_pat_" + noise(22) + "_" + noise(59),
    "GitLab": "glpat-" + noise(20),
    "Slack": "xoxb-" + "-".join([noise(12, alphabet="123456789")] * 2 + [noise(24)]),
    "Stripe": "sk_live_" + noise(24),
    "Anthropic": "sk-ant-api03-" + noise(40) + "-_" + noise(53),
    "OpenAI": "sk-" + noise(48),
    "OpenAI key": "sk-proj-" + noise(74) + "_" + noise(30),
    "Google": "AIza" + noise(35),
    "Hugging Face": "hf_" + noise(34),
    "npm": "npm_" + noise(36),
    "PyPI": "pypi-AgE" + noise(90),
    "SendGrid": f"SG.{noise(22)}.{noise(43)}",
    "Twilio": "SK" + noise(32, alphabet=HEX),
    "DigitalOcean": "dop_v1_" + noise(64, alphabet=HEX),
    "JSON web": f"eyJ{noise(30)}.eyJ{noise(60)}.{noise(43)}",
    "private key": private_key(),
    "a GitHub token": f"ghs_123456_eyJ{noise(30)}.{noise(300)}.{noise(86)}",
    "Bedrock": "ABSK" + noise(8) + "+/" + noise(120) + "=",
    "Bedrock key": "bedrock-api-key-"
    + base64.b64encode(f"bedrock.amazonaws.com/{noise(400)}".encode()).decode(),
    "1Password": "ops_eyJ" + noise(600),
    "1Password secret": "-".join(
        ["A3", *(noise(size, n, UPPER) for n, size in enumerate([6, 6, 5, 5, 5, 5]))]
    ),
    "Mailgun": "key-" + noise(32, alphabet=HEX),
}


@pytest.mark.parametrize("kind", TOKENS)
@pytest.mark.parametrize(
    "around", ["{}", "Use {} here.", "KEY={}", "`{}`", '"a\\n{}"', "?k%3D{}&b", "密钥{}。"]
)
def test_a_token_is_found_whole_wherever_it_stands(kind, around):
    (found,) = find_secrets(text := around.format(TOKENS[kind]))
    assert kind in found.kind
    assert masked(text) == around.format("REDACTED")


@pytest.mark.parametrize(
    ("shape", "secret"),
    [
        ("postgres://app:{}@db.internal:5432/app", "hunter2"),
        ("redis://:{}@10.0.0.1", noise(20)),
        ("https://me@work.org:{}@[::1]/", "p@ss#w0rd!"),
        ("amqp://svc:{}@mq", "$ecr3t%21"),
        ("mysql://root:{}@db", "12345678"),
        ("jdbc:mysql://db/app?user=app&password={}&ssl=true", noise(12)),
        ("jdbc:sqlserver://db;user=app;password={};encrypt=true", noise(12)),
        ("aws configure set aws_secret_access_key {}", noise(40)),
        ("aws_secret_access_key = {}", noise(38) + "/+"),
        ('{{"SecretAccessKey": "{}"}}', noise(40)),
        ("postgres://app:{}@db/app", noise(9) + "/" + noise(10)),
        ("postgres://u:{}@db/app", noise(9) + "/" + noise(10)),
        ("s3://id:{}@bucket/key", "/" + noise(9) + "+/" + noise(28)),
        ("It is {}.", f"{noise(3)}8Q~{noise(20)}.{noise(13)}"),
        ("Log in with {}", f"{noise(14)}.atlasv1.{noise(67)}"),
        ("https://api.telegram.org/bot{}/getMe", f"1234567890:AA{noise(33)}"),
        ("Authorization: Bearer {}", noise(40)),
        ("curl -H 'authorization: token {}' https://a.org", noise(40, alphabet=HEX)),
        ('{{"Authorization": "{}"}}', noise(32)),
        ("Authorization: Basic {}", base64.b64encode(b"app:" + noise(8).encode()).decode()),
        ('curl -H "X-Api-Key: {}" https://a.org', str(uuid.UUID(noise(32, alphabet=HEX)))),
        ("Cookie: theme=dark; sessionid={}; lang=en", noise(32)),
        ("curl -s \\\n  -u admin:{} https://a.org", noise(14)),
        ("curl --user 'admin:{}' https://a.org", "Summer" + "2024!"),
        ("mysql -u root -p{} app", noise(14)),
        ("vault login --token {} --quiet", noise(24)),
        ("DB_PASSWORD={}", noise(20)),
        ("export PGPASSWORD='{}'", noise(6) + "#(&!" + noise(6, 1)),
        ("  password: {}\n", "hunter" + "42"),
        ("**Password:** `{}`", noise(16)),
        ("The API key is {}.", noise(32)),
        ("secret token {}", noise(32)),
        ('{{\\"apiKey\\":\\"{}\\",\\"model\\":\\"large\\"}}', noise(32)),
        ('os.environ["CLIENT_SECRET"] = "{}"', noise(42) + "=="),
        ("SECRET_KEY_BASE={}", noise(128, alphabet=HEX)),
        ("https://a.org/?access_token={}&page=2", noise(30)),
        ("Server=db;Uid=app;Pwd={};Encrypt=yes", noise(12)),
        ("<password>{}</password>", noise(16)),
        ("AccountName=x;AccountKey={};", noise(86) + "=="),
        ("https://hooks.slack.com/services/{}", f"T{noise(8)}/B{noise(10)}/{noise(24)}"),
    ],
)
def test_only_the_secret_part_is_masked(shape, secret):
    assert masked(shape.format(secret)) == shape.format("REDACTED")
    assert find_secrets(shape.format("REDACTED")) == []


@pytest.mark.parametrize("label", ["", "RSA ", "OPENSSH ", "ENCRYPTED "])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\n    ", "\n> ", " ", "\\n"])
def test_a_private_key_however_it_was_pasted(label, newline):
    key = private_key(label, newline)
    assert masked(f"before\n{key}\nafter") == "before\nREDACTED\nafter"
    assert noise(64, 1) not in masked(key[:250])
    assert json.loads(masked(json.dumps({"key": private_key(label)}))) == {"key": "REDACTED"}


@pytest.mark.parametrize(
    "text",
    [
        "sk-...",
        "sk-ant-api03-...",
        "sk-" + "x" * 48,
        "ghp_" + "X" * 36,
        "ghp_" + "0" * 36,
        "AKIA" + "IOSFODNN7EXAMPLE",
        "sk-ant-put-the-key-from-the-console-in-this-place",
        "glpat-YOUR_ACCESS_TOKEN_GOES_HERE",
        "task-" + noise(40),
        "hf_hub_download_with_a_very_long_function_name_indeed",
        "-----BEGIN RSA PRIVATE KEY-----\n...\n-----END RSA PRIVATE KEY-----",
        "-----BEGIN PRIVATE KEY-----\n" + "x" * 64,
        private_key().replace("RSA PRIVATE", "PUBLIC"),
        "uses: docker://alpine:3.18@sha256:" + noise(64, alphabet=HEX),
        "http://localhost:3000/@vite/client http://localhost:$PORT/a@b file://C:/Users/a@b",
        "Authorization: Basic " + base64.b64encode(b"user:password").decode(),
        "docker run -u 1000:1000 app && curl -u user:password -u $USER:$TOKEN a.org",
        "password: argon2id hashes, and Bearer authentication-middleware",
        f"cache_key: {noise(32)} nextPageToken={noise(32)} PUBLIC_KEY={noise(32)} token_id={noise(32)}",
        *(
            shape.format(value)
            for shape in ("Authorization: Bearer {}", "DB_PASSWORD={}", 'api_key: "{}"', "curl -u me:{}")
            for value in (
                *("$API_TOKEN_2", "${DB_PASSWORD_2}", "$(cat /run/key1)", "${{ secrets.K8S_TOKEN }}", "%K%"),
                *("<your-api-key-1>", "YOUR_API_KEY_GOES_HERE", "x" * 32, "password123", "abc123...xyz789"),
                *("process.env.S3_SECRET", "base64.b64decode(raw)", "getPasswordFromVault()", "********"),
                *("/run/secrets/db_password_2", "op://vault/db2/password", "temporaryAccessTokenValue"),
            )
        ),
        "user=read();password=ask();",
        "git@github.com:a/b.git ssh://git@host:22/a https://host:8080?mail=a@b.org https://medium.com/@a",
        *(
            f"postgres://user:{password}@host/db"
            for password in (
                *("password", "pass", "<password>", "${DB_PASSWORD}", "$PASSWORD", "{{ pw }}", "{pw}", "***"),
                *("%s", "PASSWORD", "my_password", "secret", "[password]", "user", "...", "YOUR_TOKEN"),
                *("$dbPassword", "$env:TOKEN", "personal_access_token"),
            )
        ),
    ],
)
def test_no_alarm_for_what_only_looks_like_one(text):
    assert find_secrets(text) == []


def test_no_alarm_for_hashes_ids_and_pictures():
    chance = random.Random(0)
    lines = [base64.b64encode(chance.randbytes(1_000_000)).decode()]
    lines += [lines[0][:100] + "/" + TOKENS["AWS access"] + "+" + lines[0][:100]]
    for _ in range(2000):
        data = chance.randbytes(16)
        lines += [
            hashlib.sha1(data).hexdigest(),
            hashlib.sha256(data).hexdigest(),
            str(uuid.UUID(bytes=data)),
        ]
    assert find_secrets("\n".join(lines)) == []


@pytest.mark.parametrize("lead", ["{:6}\t", "{:6}\u2192", "-", "// ", "keys/id_rsa:{}:", "10:00:0{}Z INFO "])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_private_key_in_a_listing_a_diff_or_a_log(lead, newline):
    lines = [lead.format(number) + line for number, line in enumerate(private_key().split("\n"))]
    assert masked(newline.join([*lines, "after"])) == f"{lead.format(0)}REDACTED{newline}after"


@pytest.mark.parametrize(
    ("shape", "length", "alphabet"),
    [
        ("DB_PASSWORD={}", 20, string.ascii_letters + string.digits),
        ("DB_PASSWORD={}", 20, string.ascii_letters + string.digits + "!@#$%^&*()-_"),
        ("Authorization: Bearer {}", 40, string.ascii_letters + string.digits + "-_"),
        ("api_key: {}", 32, HEX),
        ("TOKEN={}", 32, string.ascii_lowercase + string.digits),
        ("TOKEN={}", 32, string.ascii_letters),
    ],
)
def test_nearly_every_random_value_is_found(shape, length, alphabet):
    missed = [seed for seed in range(500) if not find_secrets(shape.format(noise(length, seed, alphabet)))]
    assert len(missed) <= 5
