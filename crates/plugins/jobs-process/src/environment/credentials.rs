//! Tells credentials from other variables.

/// Goes by whole words and their endings, so that `TOKENIZERS_PARALLELISM` is no token.
pub(super) fn names_a_secret(name: &str) -> bool {
    const ENDINGS: &[&str] = &["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY"];
    let name = name.to_ascii_uppercase();
    let words = Vec::from_iter(
        name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()),
    );
    match words[..] {
        // These say where or how, and a command could read the file anyway.
        [.., "FILE" | "PATH" | "DIR" | "SOCK" | "HELPER" | "PROVIDER" | "LIMIT"]
        | [.., "PUBLIC" | "INTEGRITY", "KEY" | "KEYS"]
        | ["GIT", "CONFIG", "KEY"] => false,
        [_, .., "KEY" | "KEYS" | "PWD" | "PASS" | "AUTH" | "PAT" | "DSN"] => true,
        _ => {
            let is_secret = |word: &&str| {
                ENDINGS.iter().any(|ending| word.ends_with(ending))
                    || matches!(*word, "SECRETS" | "CREDENTIAL" | "CREDENTIALS" | "AUTHORIZATION")
                    || matches!(*word, "JWT" | "SSHPASS" | "WEBHOOK")
            };
            let is_key = |pair: &[&str]| matches!(pair, ["API" | "ACCESS" | "PRIVATE", "KEY"]);
            words.iter().any(is_secret) || words.windows(2).any(is_key)
        }
    }
}

/// A URL or a connection string with a password in it, or an HTTP header with a token.
pub(super) fn holds_a_password(value: &str) -> bool {
    let in_url = value.split("://").skip(1).any(|rest| {
        let authority = rest.split(['/', ' ']).next().unwrap_or(rest);
        let user_info = authority.rsplit_once('@').map_or("", |(user_info, _host)| user_info);
        user_info.split_once(':').is_some_and(|(_user, password)| !password.is_empty())
    });
    let is_password_key = |before: &str| {
        let start = before.len().saturating_sub("password".len());
        before.as_bytes()[start..].eq_ignore_ascii_case(b"password")
    };
    let header = value.split_once(':').map_or("", |(header, _)| header);
    in_url
        || value.rsplit('=').skip(1).any(is_password_key)
        || header.eq_ignore_ascii_case("authorization")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_told_from_look_alikes() {
        let secrets = "OPENAI_API_KEY OPENAI_API_KEY_2 GH_TOKEN PGPASSWORD MYSQL_PWD DB_PASS \
            AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID npm_config__authToken REDISCLI_AUTH STRIPE_KEY \
            CARGO_REGISTRIES_X_TOKEN GITHUB_PAT SLACK_WEBHOOK_URL client_secret";
        for name in secrets.split_whitespace() {
            assert!(names_a_secret(name), "{name}");
        }
        let harmless = "TOKENIZERS_PARALLELISM SSH_AUTH_SOCK GIT_CONFIG_KEY_0 PWD OLDPWD PATH \
            GIT_ASKPASS GIT_AUTHOR_NAME XAUTHORITY KEYTIMEOUT MAX_TOKENS PASSWORD_STORE_DIR _";
        for name in harmless.split_whitespace() {
            assert!(!names_a_secret(name), "{name}");
        }
    }

    #[test]
    fn passwords_are_found_in_values() {
        let header = "AUTHORIZATION: bearer x";
        for value in ["postgres://me:x@db/app", "a redis://:x@db", "Host=db;Password=x", header] {
            assert!(holds_a_password(value), "{value}");
        }
        for value in ["https://host:8080/a@b", "ssh://git@host:22/x", "password", "a=é=b", ""] {
            assert!(!holds_a_password(value), "{value}");
        }
    }
}
