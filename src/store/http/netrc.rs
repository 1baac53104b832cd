//! Logins by server, in the form of `.netrc` and of apt's `auth.conf`. No error quotes the file.

use std::path::Path;

use reqwest::Url;

use crate::model::{Context, Error, Result, limits};
use crate::sys::read_limited;

const FORM: &str = "the file needs a line like `machine HOST login USER password PASSWORD`";

#[derive(Default)]
pub struct Login {
    pub user: String,
    pub password: String,
}

/// Each login with its `machine`, which is `None` for the `default` entry.
pub struct Netrc(Vec<(Option<String>, Login)>);

/// Takes the next word off `text`. One in double quotes may hold spaces, and `\` before a quote.
fn next_word(text: &mut &str) -> Option<String> {
    *text = text.trim_start();
    if let Some(quoted) = text.strip_prefix('"') {
        let (mut word, mut chars) = (String::new(), quoted.chars());
        while let Some(next) = chars.next().filter(|next| *next != '\n') {
            match next {
                '"' => {
                    *text = chars.as_str();
                    return Some(word);
                }
                '\\' => word.extend(chars.next()),
                other => word.push(other),
            }
        }
    }
    let word;
    (word, *text) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
    (!word.is_empty()).then(|| word.into())
}

/// `machine` is `[SCHEME://]HOST[:PORT][/PATH]`. As in apt, one with no scheme is for https alone.
fn matches(machine: &str, url: &Url) -> bool {
    let (scheme, rest) = machine.split_once("://").unwrap_or(("https", machine));
    let (server, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
    let is_server = server.eq_ignore_ascii_case(host) || server.eq_ignore_ascii_case(&format!("{host}:{port}"));
    scheme == url.scheme() && is_server && url.path().starts_with(path)
}

impl Netrc {
    pub fn read(file: &Path) -> Result<Self> {
        if !file.exists() && file.to_string_lossy().contains([':', ' ']) {
            return Err(Error::input("`--credentials` names no file").help(format!("it takes no login itself; {FORM}")));
        }
        let bytes = read_limited(fs_err::File::open(file)?, &limits::KEY_FILE).context(|| file.display())?;
        Some(Self::parse(&String::from_utf8_lossy(&bytes)))
            .filter(|netrc| !netrc.0.is_empty())
            .ok_or_else(|| Error::input(format!("{} holds no login", file.display())).help(FORM))
    }

    fn parse(text: &str) -> Self {
        let text = text.replace("\r\n", "\n");
        let (mut entries, mut rest) = (Vec::<(Option<String>, Login)>::new(), text.as_str());
        while let Some(word) = next_word(&mut rest) {
            let mut value = || next_word(&mut rest).unwrap_or_default();
            match (word.as_str(), entries.last_mut()) {
                ("machine", _) => entries.push((Some(value()), Login::default())),
                ("default", _) => entries.push((None, Login::default())),
                ("login", Some((_, login))) => login.user = value(),
                ("password", Some((_, login))) => login.password = value(),
                ("account", _) => drop(value()),
                ("macdef", _) => rest = rest.split_once("\n\n").map_or("", |(_, after)| after),
                _ if word.starts_with('#') => rest = rest.split_once('\n').map_or("", |(_, after)| after),
                _ => {}
            }
        }
        entries.retain(|(_, login)| !login.user.is_empty() || !login.password.is_empty());
        Self(entries)
    }

    /// The first entry that matches. The default one is only for a server that the user named, and only over https.
    pub fn login_for(&self, url: &Url, is_named: bool) -> Option<&Login> {
        let own = self.0.iter().find(|(machine, _)| machine.as_ref().is_some_and(|machine| matches(machine, url)));
        let default = || self.0.iter().find(|(machine, _)| machine.is_none() && is_named && url.scheme() == "https");
        own.or_else(default).map(|(_, login)| login)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_match_by_scheme_host_port_and_path() {
        let netrc = Netrc::parse(
            "# machine a login old password old\r\nmachine a/deb/ login path password #1\n\
             machine A:8443\n\tlogin port account password password \"two \\\"words\"\n\
             macdef init\nmachine a login macro password macro\n\n\
             machine http://a login plain password \"3\nmachine a login host password 4\n\
             default login any password 5",
        );
        for (url, is_named, expected) in [
            ("https://a/deb/InRelease", false, "path #1"),
            ("https://a:8443/debian", false, "port two \"words"),
            ("http://a/deb/InRelease", false, "plain \"3"),
            ("https://a:1/debian", false, "host 4"),
            ("https://a.b/", true, "any 5"),
            ("https://a.b/", false, ""),
            ("http://b/", true, ""),
        ] {
            let login = netrc.login_for(&url.parse().unwrap(), is_named);
            let found = login.map(|login| format!("{} {}", login.user, login.password));
            assert_eq!(found.unwrap_or_default(), expected, "{url}");
        }
    }
}
