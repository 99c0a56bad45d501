use super::shapes::{MARKED_SHAPES, SHAPES};
use super::vendors::PREFIXES;
use super::*;

const GLUED: [&str; 7] = [
    "",
    "用 ",
    r"one\n",
    r"one\t",
    "key%3D",
    "MY_",
    "\u{1b}[1;32m",
];

/// Letters and digits that follow from `seed`.
fn generated(seed: usize, length: usize) -> String {
    const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    let byte = |at: usize| text_hash(seed, at) as usize % ALPHABET.len();
    (0..length)
        .map(|at| char::from(ALPHABET[byte(at)]))
        .collect()
}

fn text_hash(seed: usize, at: usize) -> u16 {
    crate::text::fingerprint(&[&seed.to_le_bytes(), &at.to_le_bytes()]) as u16
}

#[test]
fn every_shape_redacts_its_example_and_leaves_its_counter_example() {
    for shape in SHAPES
        .iter()
        .chain(MARKED_SHAPES.iter().map(|(_, shape)| shape))
    {
        let [before, secret, after] = shape.example;
        let secret = secret.replace('|', "");
        for glued in GLUED {
            let clean = format!("{glued}{before}{REDACTED}{after} now");
            assert_eq!(
                redacted(&format!("{glued}{before}{secret}{after} now")),
                clean
            );
            assert_eq!(redacted(&clean), clean);
        }
        assert_eq!(redacted(shape.counter_example), shape.counter_example);
    }
}

#[test]
fn every_prefix_redacts_a_generated_tail_and_leaves_words() {
    for (seed, &(prefix, length)) in PREFIXES.iter().enumerate() {
        let key = format!("{prefix}{}", generated(seed, length.max(24)));
        for glued in GLUED {
            assert_eq!(
                redacted(&format!("{glued}{key}.")),
                format!("{glued}{REDACTED}."),
                "{key}"
            );
        }
        let words = format!("{prefix}{}", &"learn-compatible-".repeat(9)[..length + 4]);
        assert_eq!(redacted(&words), words);
    }
}

#[test]
fn a_generated_value_is_redacted_after_any_usual_name_and_sign() {
    let forms = [
        "DB_PASS=@",
        "SECRET_KEY_BASE=@",
        "export OPENROUTER_KEY=@ next",
        "password := \"@\"",
        "api_key: str = \"@\"",
        "const API_KEY: &str = \"@\";",
        "var token string = \"@\"",
        "--token @",
        "--api-key=@",
        "密码：@，好",
        "密码是@",
        r#"{\"api_key\":\"@\"}"#,
        "'password' => '@',",
        "<password>@</password>",
        "the password is @.",
        "ENV API_KEY @",
        "setPassword(\"@\")",
        "os.environ[\"AUTH_TOKEN\"] = \"@\"",
        "?access_token=@&page=2",
        "Пароль: @",
        "mot de passe : @",
        "X-Api-Key: @",
        "**Token:** `@`",
        "AccountKey=@;Suffix=x",
        "clientSecret: '@'",
        "token: @",
    ];
    let mut missed = 0;
    for seed in 0..40 {
        for form in forms {
            let text = form.replace('@', &generated(seed, 24));
            missed += usize::from(redacted(&text) != form.replace('@', REDACTED));
            assert!(seed > 0 || missed == 0, "{text} gave {}", redacted(&text));
        }
    }
    assert_eq!(missed, 0);
}

#[test]
fn every_listed_name_counts() {
    for name in super::assigned::all_names() {
        assert_eq!(
            redacted(&format!("{name}={}", generated(1, 24))),
            format!("{name}={REDACTED}")
        );
    }
}

#[test]
fn a_password_of_words_is_redacted() {
    for (text, clean) in [
        ("DB_PASSWORD=swordfish next", "DB_PASSWORD=[REDACTED] next"),
        (
            r#"{"api_key": "two words"}"#,
            r#"{"api_key": "[REDACTED]"}"#,
        ),
        (
            "token=abcde1 é token=a-far-longer-value-1",
            "token=[REDACTED] é token=[REDACTED]",
        ),
        ("the Password: hunter22, ok", "the Password: [REDACTED], ok"),
        ("password: Tr0ub4dor&3!", "password: [REDACTED]"),
        (
            "aws_secret_access_key = wJa1rXUtn/K7MD",
            "aws_secret_access_key = [REDACTED]",
        ),
    ] {
        assert_eq!(redacted(text), clean);
    }
}

#[test]
fn code_words_and_references_to_a_secret_stay_verbatim() {
    for text in [
        "the token: optional for now",
        "hash the password: argon2id",
        "api_key=settings.API_KEY",
        "pad_token=tokenizer.eos_token",
        "Client(api_key=api_key, password=password)",
        "token = base64.b64encode(raw)",
        "password: z.string().min(8)",
        "secret: process.env.S3_SECRET,",
        "PASSWORD=$DB_PASSWORD and token: ${{ secrets.GH_TOKEN }}",
        "password_file=/run/secrets/db2",
        "PASSWORD=/run/secrets/db2",
        "API_KEY=your-api-key-here",
        "max token: 200000",
        "it asks for `Password:` and hangs in CI, since v2!",
        "token: \"identifier\"",
        "cache_key=0a1b2c3d4e5f60718293a4b5c6d7e8f9",
        "use task-queue-with-a-long-name and sk-learn-compatible",
        "Token::Ident2 and git@example.com:team/app.git",
        "if password == other_value2 {",
        "the secret is base64-encoded",
        "the design token: --color-primary-500",
        "the token: colors.gray.900, or the token: spacing-2xl",
        "accent token: #1a2b3c",
        "http://localhost:3000?email=a@b.com",
        "http://127.0.0.1:8080#to=a@b.com and ssh://deployment@host",
        "the password field2 is empty",
        "commit 0a1b2c3d4e5f60718293a4b5c6d7e8f901234567",
    ] {
        assert_eq!(redacted(text), text);
    }
}

#[test]
fn a_short_secret_is_redacted_in_a_sentence_and_in_a_url() {
    for form in [
        "login fails with password \"#\" today",
        "my passphrase '#' is refused",
        "try password # again",
        "mit dem Passwort “#” geht es",
        "https://#@git.test/a.git",
        "git clone https://#:@git.test/a.git",
        "pip install git+https://#@git.test/a.git@main",
    ] {
        let text = form.replace('#', "Zx9fake45q");
        assert_eq!(redacted(&text), form.replace('#', REDACTED));
    }
}

#[test]
fn a_quoted_password_in_a_sentence_is_redacted_however_plain_it_is() {
    for (form, value) in [
        ("Log in as admin, the password is \"@\".", "hunter2"),
        ("The password for the admin account is \"@\".", "Xk29!pqLm"),
        ("My wifi password is \"@\"", "correct horse battery staple"),
        ("log in with password '@' today", "swordfish"),
        ("I set the Password to “@”", "tulipgarden"),
        ("the passphrase of my key was \"@\"", "open sesame"),
        ("Das Passwort ist \"@\"", "Sommerregen"),
    ] {
        assert_eq!(
            redacted(&form.replace('@', value)),
            form.replace('@', REDACTED)
        );
    }
    for kept in [
        "the password is \"required\" on that form",
        "the password field is \"readonly\" now",
        "the password isn't checked, and that's wrong",
        "the password is \"<your password>\"",
        "rename \"password\" to \"passphrase\"",
        "pass the password to `hash_it`",
    ] {
        assert_eq!(redacted(kept), kept);
    }
}
