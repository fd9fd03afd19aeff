import random
import string

import pytest

import leangraph
from leangraph._text.credentials import credential_in, masked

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


def opaque(length, alphabet=BASE62, seed=0):
    return "".join(random.Random(seed).choices(alphabet, k=length))


@pytest.mark.parametrize(
    "form",
    [
        "export DB_PASSWORD={} && make",
        "STRIPE_KEY='{}'",
        "My API key is {}.",
        "my OpenAI key is {}, thanks",
        "the token for the staging cluster is {}",
        'curl -H "Authorization: Bearer {}" localhost',
        "Authorization: Basic {}",
        "X-Api-Key: {}",
        "Cookie: session={}; theme=dark",
        "https://files.example.com/a?sv=2&sig={}",
        "**Token:** {}",
        '{{"client_secret": "{}", "id": 1}}',
        '{{\\"accessToken\\":\\"{}\\"}}',
        "api_key: str = '{}'",
        "https://example.com/v1?access_token={}&page=2",
        "Server=db;Uid=sa;Pwd={};Encrypt=yes",
        "//registry.example.com/:_authToken={}",
        "deploy --token {} --force",
        "<password>{}</password>",
        "postgres://app:{}@db/shop",
    ],
)
def test_a_random_value_is_masked_and_the_rest_is_kept(form):
    for seed in range(50):
        for secret in (opaque(36, seed=seed), opaque(32, HEX, seed), opaque(43, BASE64, seed)):
            assert masked(form.format(secret)) == form.format("***")
    assert masked(form.format("***")) == form.format("***")


@pytest.mark.parametrize(
    ("form", "password"),
    [
        ("PGPASSWORD={} psql", "swordfish"),
        ("login --password={}", "swordfish"),
        ("JWT_SECRET={}", "swordfish"),
        ("my password is {}.", "hunter2"),
        ("I changed the password to {}", "Tr0ub4dor&3"),
        ("the wifi password is {}", "48151623"),
        ('password: "{}"', "correct horse battery staple"),
        ("password: {}", "p@ssw0rd!"),
        ("mysql -u root -p{} shop", "swordfish"),
        ("curl -s -u admin:{} localhost", "swordfish"),
        ("sshpass -p '{}' ssh db", "swordfish"),
    ],
)
def test_a_password_that_a_person_chose_is_masked(form, password):
    assert masked(form.format(password)) == form.format("***")


@pytest.mark.parametrize(
    "text",
    [
        "apiKey: import.meta.env.MAPS_API_KEY",
        'password = os.environ["DB_PASSWORD"]',
        "token = base64.b64encode(raw)",
        "password: string; token: Optional[str]",
        "PASSWORD=$DB_PASSWORD TOKEN=${{ secrets.TOKEN }} API_KEY=$(cat key)",
        "Authorization: Bearer <token>",
        "the password is stored in 1Password, and the password is argon2id hashed",
        "the private key is ~/.ssh/id_ed25519",
        "max_tokens=4096, pass: 12, PWD=/home/dev/app2",
        "The token bug came with commit 9fceb02d0ae598e95dc970b74767f19372d61af8.",
        "the idempotency key is 123e4567-e89b-12d3-a456-426614174000",
        'postgres://backup:"$DB_PASS"@db/shop',
        "jdbc:sqlserver://db.example.com:1433;database=shop;user=admin@shop",
        "mysql -u root -p shop",
        "connect(password=given, auth=httpx2.Auth)",
        "secret: prod-db-credentials-v2",
    ],
)
def test_text_that_only_names_a_secret_is_left_alone(text):
    assert masked(text) == text
    assert credential_in(text) is None


@pytest.mark.parametrize("between", ["\n", " ", "\\n"])
def test_every_line_of_a_private_key_is_masked(between):
    lines = [opaque(64, seed=seed) for seed in range(5)]
    begin, end = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
    whole = between.join([begin, "Proc-Type: 4,ENCRYPTED", *lines, "Ab==", end])
    assert masked(whole) == f"{begin}***{end}"
    assert masked(between.join([begin, *lines, "is cut"])) == f"{begin}{between}***{between}is cut"


def test_both_halves_of_an_aws_key_are_masked():
    assert masked(f"AKIA{opaque(16, string.ascii_uppercase)},{opaque(40)}") == "AKIA***,***"


def test_a_message_is_kept_without_the_secrets_of_its_text_and_metadata():
    graph = leangraph.open(":memory:")
    metadata = {"login": {"password": "swordfish"}, "app": "shop"}
    message = {"role": "user", "content": "Use PASSWORD=hunter2 today.", "metadata": metadata}
    for _ in range(2):
        graph.add_messages([message])
    [fact] = graph.facts()
    assert fact.text == "Use PASSWORD=*** today."
    assert fact.metadata == {"login": {"password": "***"}, "app": "shop"}


def test_a_stored_secret_stays_but_is_not_given_unasked():
    graph = leangraph.open(":memory:", limits=leangraph.Limits(refuse_credentials=False))
    secret, prompts = opaque(36), []
    graph.remember(f"the release bot pushes tags with ghp_{secret}")
    graph.learn([{"role": "user", "content": "Hello"}], lambda text: prompts.append(text) or "{}")
    for told in (graph.brief(), graph.context("release bot tags"), *prompts):
        assert "pushes tags with ghp_***" in str(told)
    assert secret in str(graph.recall("release bot"))
