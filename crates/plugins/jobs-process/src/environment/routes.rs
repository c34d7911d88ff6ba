//! Variables that say where traffic goes. Without one, a program would quietly go elsewhere: past
//! the proxy, or to a public index that may have a stranger's package under a private name.

use std::sync::LazyLock;

use wildmatch::WildMatch;

/// In upper case, though they match in any. `docs/shell.md` lists them.
const NAMES: &str = "*PROXY *PROXY_URL *INDEX_URL *_INDEX *FIND_LINKS *REGISTRY *REGISTRY_URL \
    *REGISTRY_SERVER *MIRROR *MIRROR_URL *MIRRORS CONDA_*CHANNEL* GOSUMDB HF_ENDPOINT \
    MVNW_REPOURL RUSTUP_DIST_SERVER RUSTUP_UPDATE_ROOT";

pub(super) fn directs_traffic(name: &str, value: &str) -> bool {
    static PATTERNS: LazyLock<Vec<WildMatch>> =
        LazyLock::new(|| NAMES.split_whitespace().map(WildMatch::new).collect());

    // `TOKEN_FOR_REGISTRY=abc` is no address.
    let is_address = value.contains("://") || (value.contains(':') && value.contains('@'));
    let is_route = || {
        let name = name.to_ascii_uppercase();
        PATTERNS.iter().any(|pattern| pattern.matches(&name))
    };
    // As in `JAVA_TOOL_OPTIONS` or `MAVEN_OPTS`.
    let is_for_java = value.contains(".proxyHost=");
    (is_address && (is_route() || is_proxy_of_git(name))) || is_for_java
}

fn is_proxy_of_git(name: &str) -> bool {
    let number = name.strip_prefix("GIT_CONFIG_VALUE_");
    let key = number.and_then(|number| std::env::var(format!("GIT_CONFIG_KEY_{number}")).ok());
    key.is_some_and(|key| key.to_ascii_lowercase().ends_with(".proxy"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn proxies_and_indexes_are_told_from_other_addresses() {
        let address = "https://me:pw@host/";
        let routes = "http_proxy HTTPS_PROXY all_proxy GOPROXY npm_config_https_proxy \
            CARGO_HTTP_PROXY PIP_INDEX_URL PIP_EXTRA_INDEX_URL UV_DEFAULT_INDEX npm_config_registry \
            npm_config_@ours:registry YARN_NPM_REGISTRY_SERVER CARGO_REGISTRIES_OURS_INDEX \
            CONDA_CHANNEL_ALIAS NVM_NODEJS_ORG_MIRROR";
        for name in routes.split_whitespace() {
            assert!(directs_traffic(name, address), "{name}");
        }
        assert!(directs_traffic("MAVEN_OPTS", "-Dhttps.proxyHost=h -Dhttps.proxyPassword=pw"));
        for name in ["DATABASE_URL", "PROXY_PASSWORD", "SLACK_WEBHOOK_URL"] {
            assert!(!directs_traffic(name, address), "{name}");
        }
        assert!(!directs_traffic("TOKEN_FOR_REGISTRY", "abc"));
    }
}
