"""Secrets made at run time, so that no file of the project holds anything a scanner would flag."""

import base64
import json
import random
import string

ALNUM = string.ascii_letters + string.digits
URLSAFE = ALNUM + "_-"
BASE64 = ALNUM + "+/"
HEX = "0123456789abcdef"
DIGITS = string.digits


def fake_secrets(seed=0):
    """For each kind that `find` reports, a sentence with one secret of that kind."""
    return {kind: sentence for kind, (sentence, _) in fake_cases(seed).items()}


def fake_values(seed=0):
    """For each kind, the part of its sentence in `fake_secrets` that must show nowhere."""
    return {kind: value for kind, (_, value) in fake_cases(seed).items()}


def fake_cases(seed=0):
    """For each kind, the sentence and the value in it."""
    rng = random.Random(seed)
    cases = {
        kind: (f"The deploy job uses {value} since March.", value) for kind, value in _tokens(rng).items()
    }
    key = fake_private_key(seed)
    cases["private key"] = (f"The deploy job signs with this:\n{key}", key)
    for kind, template, value in [
        ("password", "Start it with DB_PASSWORD={} in the shell.", fake_password(seed)),
        ("secret value", "The app reads client_secret: {} from its settings.", noise(rng, 32)),
        ("access token", "Run it with DEPLOY_TOKEN={} set.", noise(rng, 40, HEX)),
        ("API key", "The weather API key is {} for now.", noise(rng, 32, HEX)),
        ("credentials in a URL", "Connect to postgres://app:{}@db.internal:5432/app first.", noise(rng, 14)),
        ("authorization header", "Send Authorization: Bearer {} with each call.", noise(rng, 40)),
    ]:
        cases[kind] = (template.format(value), value)
    return cases


def fake_password(seed=0):
    """A password as a person would choose it."""
    rng = random.Random(seed)
    return rng.choice(["Maple", "Harbor", "Violet"]) + rng.choice("!#%") + "otter" + noise(rng, 3, DIGITS)


def fake_private_key(seed=0, label="RSA PRIVATE KEY"):
    body = base64.b64encode(random.Random(seed).randbytes(301)).decode()
    lines = [body[start : start + 64] for start in range(0, len(body), 64)]
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----"])


def noise(rng, length, alphabet=ALNUM):
    return "".join(rng.choices(alphabet, k=length))


def _segment(data):
    return base64.urlsafe_b64encode(json.dumps(data).encode()).decode().rstrip("=")


def _tokens(rng):
    def n(length, alphabet=ALNUM):
        return noise(rng, length, alphabet)

    slack_path = f"T{n(8).upper()}/B{n(10).upper()}/{n(24)}"
    return {
        "AWS access key": "AKIA" + n(16, string.ascii_uppercase + "234567"),
        "AWS Bedrock key": "ABSK" + n(128, BASE64),
        "AWS session token": "IQoJb3JpZ2lu" + n(300, BASE64),
        "GitHub token": "ghp_" + n(36),
        "GitLab token": "glpat-" + n(19, URLSAFE) + n(1),
        "Slack token": f"xoxb-{n(12, DIGITS)}-{n(13, DIGITS)}-{n(24)}",
        "Slack webhook": "hooks.slack.com/services/" + slack_path,
        "Stripe key": "sk_live_" + n(24),
        "webhook signing secret": "whsec_" + n(32),
        "Anthropic key": "sk-ant-api03-" + n(93, URLSAFE) + "AA",
        "OpenRouter key": "sk-or-v1-" + n(64, HEX),
        "OpenAI key": "sk-proj-" + n(74, URLSAFE) + "T3BlbkFJ" + n(74, URLSAFE),
        "OpenAI-style key": "sk-" + n(48),
        "Google API key": "AIza" + n(35, URLSAFE),
        "Google OAuth secret": "GOCSPX-" + n(28, URLSAFE),
        "Google OAuth token": "ya29." + n(120, URLSAFE),
        "Hugging Face token": "hf_" + n(34, string.ascii_letters),
        "Groq key": "gsk_" + n(52),
        "xAI key": "xai-" + n(80),
        "Perplexity key": "pplx-" + n(48),
        "Replicate token": "r8_" + n(37),
        "LangSmith key": f"lsv2_pt_{n(32, HEX)}_{n(10, HEX)}",
        "npm token": "npm_" + n(36),
        "PyPI token": "pypi-AgEIcHlwaS5vcmc" + n(150, URLSAFE),
        "RubyGems key": "rubygems_" + n(48, HEX),
        "Docker token": "dckr_pat_" + n(27, URLSAFE),
        "SendGrid key": f"SG.{n(22, URLSAFE)}.{n(43, URLSAFE)}",
        "Twilio key": "SK" + n(32, HEX),
        "Mailgun key": "key-" + n(32, HEX),
        "Brevo key": f"xkeysib-{n(64, HEX)}-{n(16)}",
        "Discord webhook": f"discord.com/api/webhooks/{n(18, DIGITS)}/{n(68, URLSAFE)}",
        "DigitalOcean token": "dop_v1_" + n(64, HEX),
        "Shopify token": "shpat_" + n(32, HEX),
        "Square token": "sq0atp-" + n(22, URLSAFE),
        "Vault token": "hvs." + n(95, URLSAFE),
        "age key": "AGE-SECRET-KEY-1" + n(58, "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L"),
        "Databricks token": "dapi" + n(32, HEX),
        "Atlassian token": "ATATT3" + n(186, URLSAFE),
        "Linear key": "lin_api_" + n(40),
        "Notion token": "ntn_" + n(11, DIGITS) + n(35),
        "Figma token": "figd_" + n(40, URLSAFE),
        "Postman key": f"PMAK-{n(24, HEX)}-{n(34, HEX)}",
        "Grafana token": f"glsa_{n(32)}_{n(8, HEX)}",
        "Sentry token": "sntryu_" + n(64, HEX),
        "New Relic key": "NRAK-" + n(27).upper(),
        "Doppler token": "dp.pt." + n(43),
        "Pulumi token": "pul-" + n(40, HEX),
        "PlanetScale token": "pscale_tkn_" + n(43, URLSAFE),
        "Supabase key": "sbp_" + n(40, HEX),
        "Netlify token": "nfp_" + n(36),
        "Heroku key": "HRKU-AA" + n(58, URLSAFE),
        "Fly.io token": "fo1_" + n(43, URLSAFE),
        "Tailscale key": f"tskey-auth-{n(12)}CNTRL-{n(32)}",
        "1Password token": "ops_eyJ" + n(260),
        "JWT": f"{_segment({'alg': 'HS256'})}.{_segment({'sub': n(10)})}.{n(43, URLSAFE)}",
        "Telegram bot token": f"{n(10, DIGITS)}:AA{n(33, URLSAFE)}",
        "Discord bot token": f"M{n(25)}.G{n(5)}.{n(38, URLSAFE)}",
        "Azure client secret": f"{n(3)}8Q~{n(34)}",
        "Azure storage key": f"{n(76, BASE64)}+ASt{n(6)}==",
        "Azure key": f"{n(52)}JQQJ99{n(26)}",
        "Terraform token": f"{n(14)}.atlasv1.{n(67)}",
        "Mailchimp key": n(32, HEX) + "-us14",
    }
