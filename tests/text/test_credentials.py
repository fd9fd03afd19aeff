import random
import string

import pytest

from leangraph._text.credentials import credential_in

BASE62 = string.ascii_letters + string.digits
BASE64 = BASE62 + "-_"
HEX = "0123456789abcdef"


@pytest.mark.parametrize(
    "text",
    [
        "mysql://user:YourPasswordHere@localhost/shop",
        "https://user:personal-access-token@git.example.com/shop.git",
        "https://oauth2:deploy_token@git.example.com/shop.git",
        "https://ci:myGitlabToken@git.example.com/shop.git",
        "postgres://app:process.env.DB_PASSWORD@db/shop",
        "redis://default:$REDIS_V2_PASSWORD@cache:6379",
        "redis://default:$redis_v2_auth@cache:6379",
        "redis://default:$env:REDIS2@cache:6379",
        "s3://minio:S3_SECRET_KEY@files",
        "ghp_REPLACE_WITH_YOUR_OWN_TOKEN_1234",
        "ghp_PutYourPersonalAccessTokenRightHere",
        "glpat-paste-the-token-from-1Password",
        "the model xai-grok-4-fast-reasoning-latest",
        "the model xai-grok-2-vision-8x7b-20241212",
        "the branch sk-proj-PAY-1234-retry-failed-charges-v2",
        "the branch sk-admin-Fix_Login_Redirect_2026-03-02",
    ],
)
def test_placeholders_variables_and_names_are_no_credentials(text):
    assert credential_in(text) is None


@pytest.mark.parametrize(
    "password",
    [
        "correct-horse-battery",
        "hunter2",
        "Tr0ub4dor-x9Qz-pass",
        "SUMMER_2024",
        "$3cretPw",
        "Secret99",
    ],
)
def test_a_password_of_ordinary_words_is_still_a_credential(password):
    assert credential_in(f"postgresql://app:{password}@db/shop") == "a URL with a password"


@pytest.mark.parametrize(
    ("prefix", "alphabet", "length"),
    [
        ("AKIA", string.ascii_uppercase + "234567", 16),
        ("ghp_", BASE62, 36),
        ("ghp_", HEX, 36),
        ("glpat-", BASE64, 20),
        ("sk-proj-", BASE64, 48),
        ("sk_live_", BASE62, 24),
        ("xai-", BASE62, 80),
        ("hf_", string.ascii_letters, 34),
        ("AIza", BASE64, 35),
        ("shpat_", HEX, 32),
        ("xoxb-1234567890-1234567890-", BASE62, 24),
    ],
)
def test_random_keys_are_credentials(prefix, alphabet, length):
    rng = random.Random(1)
    keys = [prefix + "".join(rng.choices(alphabet, k=length)) for _ in range(1_000)]
    assert [key for key in keys if not credential_in(f"the key is {key}.")] == []
