//! The text that errors quote of a file that may hold secrets, even on lines that are not valid TOML.

/// Hides comments, the passwords and queries of addresses, and every value but those of keys for which `is_shown`
/// holds. Each byte keeps its place, so spans fit both texts.
pub fn masked(text: &str, is_shown: &dyn Fn(&str) -> bool) -> String {
    let (mut bytes, mut is_in_shown_list, mut start) = (text.as_bytes().to_vec(), false, 0);
    for line in text.split('\n') {
        let shown = &mut bytes[start..start + line.len()];
        start += line.len() + 1;
        let comment =
            line.match_indices('#').map(|(at, _)| at).find(|&at| at == 0 || line[..at].ends_with([' ', '\t']));
        let line = line[..comment.unwrap_or(line.len())].trim_end();
        shown[line.len()..].fill(b' ');

        let content = line.trim_start();
        let rest = content.trim_start_matches(|c: char| c.is_ascii_alphabetic() || "-_".contains(c));
        let key = content[..content.len() - rest.len()].to_lowercase().replace('_', "-");
        let is_plain = match rest.trim_start().strip_prefix('=') {
            Some(_) => is_shown(&key),
            None => content.starts_with('[') && !content.contains('=') || is_in_shown_list && key.is_empty(),
        };
        if is_plain && !content.contains('{') {
            is_in_shown_list = (is_in_shown_list || content.contains('[')) && !content.ends_with(']');
            hide_in_addresses(line, shown);
        } else {
            is_in_shown_list = false;
            // A last line of base64 looks like a key with no value.
            let value = rest.trim_start().strip_prefix('=').filter(|value| !value.trim_matches('=').is_empty());
            shown[line.len() - value.unwrap_or(content).trim_start().len()..line.len()].fill(b'*');
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn hide_in_addresses(line: &str, shown: &mut [u8]) {
    if let Some(end) = line.rfind('@') {
        let start = line[..end].find("://").map(|at| at + 3).or(line[..end].find('=').map(|at| at + 1));
        shown[start.unwrap_or(0)..end].fill(b'*');
    }
    if let Some(start) = line.find('?') {
        shown[start + 1..line.trim_end_matches(['"', '\'']).len()].fill(b'*');
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn every_byte_keeps_its_place(text in "(url|x|://|[=@?#\"'\\[\\]{ \n\u{a0}é])*") {
            let masked = super::masked(&text, &|key| key == "url");
            let lengths = |text: &str| text.split('\n').map(str::len).collect::<Vec<_>>();
            prop_assert_eq!(lengths(&masked), lengths(&text));
        }
    }
}
