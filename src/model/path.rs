//! The relative paths of a file list or a repository, which have `/` between their parts.

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

/// `b/c`, for `a/b/c` and the folder `a`.
pub fn below<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    path.strip_prefix(folder)?.strip_prefix('/')
}

/// `a` and `a/b`, for `a/b/c`.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at]).filter(|folder| !folder.is_empty())
}

/// The target to give a relative link at `link` so that it points to `to`.
pub fn relative(link: &str, to: &str) -> String {
    let from: Vec<&str> = folder(link).split('/').filter(|part| !part.is_empty()).collect();
    let to: Vec<&str> = to.split('/').collect();
    let shared = from.iter().zip(&to[..to.len() - 1]).take_while(|(a, b)| a == b).count();
    "../".repeat(from.len() - shared) + &to[shared..].join("/")
}

/// A path without its empty parts, `.` and `..`, and the folders that each `..` leaves. `None` if it climbs out.
pub fn without_dots(path: &str) -> Option<(String, Vec<String>)> {
    let (mut parts, mut left) = (Vec::new(), Vec::new());
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => {
                left.push(parts.join("/"));
                parts.pop()?;
            }
            name => parts.push(name),
        }
    }
    Some((parts.join("/"), left))
}

/// Whether the path stays below the folder that it is joined to.
pub fn stays_inside(path: &str) -> bool {
    !path.contains(char::is_control) && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_links_climb_no_further_than_they_must() {
        assert_eq!(relative("targets/gfx942/lib/a", "lib/a"), "../../../lib/a");
        assert_eq!(relative("lib/a", "lib/b"), "b");
        assert_eq!(relative("a", "targets/gfx942/a"), "targets/gfx942/a");
    }
}
