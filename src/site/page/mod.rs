//! The install page. Every command on it is made here, with words such as `@BASE@` for what depends on the visitor.
//! Its script, in `templates/site/page/`, only picks among the commands and fills those in.

mod commands;
mod data;
mod listing;
mod offer;
mod packages;
mod plain;
mod table;
mod wheels;

use minijinja::context;
use minijinja::value::Serde;

use self::data::PageData;
use super::redirects::MARK;
use crate::model::{Result, template};
use crate::repo::Repository;

/// In the order of their imports.
const SCRIPTS: [&str; 10] = ["data", "dom", "ways", "questions", "link", "form", "steps", "grid", "packages", "main"];

pub fn render(repository: &Repository<'_>, base_url: &str) -> Result<String> {
    let (settings, data) = (&repository.settings, PageData::read(repository, base_url)?);
    let values = context!(
        name => &settings.name, notice => Serde(&settings.page.notice), style => source("page.css"), script => script(),
        mark => MARK,
        has_address => data.address.is_some(), keys => Serde(&data.keys), plain => Serde(plain::sections(settings, &data)?),
        // No text of a recipe can end the script element.
        data => serde_json::to_string(&data)?.replace('<', "\\u003c"),
    );
    template::render("site/index.html", &values)
}

fn source(name: &str) -> String {
    String::from_utf8_lossy(template::source(&format!("site/page/{name}"))).into()
}

/// The scripts as one module, in which they need no imports.
fn script() -> String {
    let all = SCRIPTS.map(|name| source(&format!("{name}.js"))).concat();
    all.split_inclusive('\n').filter(|line| !line.starts_with("import ")).collect()
}
