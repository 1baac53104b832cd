//! A recipe's `[test]`, or each of its `[[test]]`, checked and with its variables filled in.

pub mod schema;

use std::path::PathBuf;

use self::schema::TestTable;
use super::interpolator::Interpolator;
use super::reference::Reference;
use crate::model::{Error, PackageName, Result, Span};
use crate::workspace::toml::Text;

#[derive(Clone, Debug)]
pub struct Test {
    pub name: String,
    pub run: String,
    pub needs_gpu: bool,
    pub files: Vec<TestFile>,
    /// Packages that it needs beyond those that the recipe's own depend on.
    pub depends: Vec<Reference>,
    pub tools: Vec<(String, Span)>,
}

/// A file or folder that is copied into the folder that a test runs in.
#[derive(Clone, Debug)]
pub struct TestFile {
    pub path: PathBuf,
    /// The copy's name.
    pub name: String,
    pub span: Span,
}

impl Interpolator<'_> {
    pub fn tests(&self, tables: &[TestTable]) -> Result<Vec<Test>> {
        let mut tests = Vec::<Test>::new();
        for table in tables {
            let test = self.test(table)?;
            if tests.iter().any(|other| other.name == test.name) {
                let message = format!("the recipe `{}` has two tests named `{}`", self.recipe_name, test.name);
                let error = self.document().error(table.name.as_ref().unwrap_or(&table.run), message);
                return Err(error.help("give this one a `name` of its own"));
            }
            tests.push(test);
        }
        Ok(tests)
    }

    fn test(&self, table: &TestTable) -> Result<Test> {
        let (document, run) = (self.document(), self.text(&table.run)?);
        if run.trim().is_empty() {
            return Err(document.error(&table.run, "this test runs nothing").help("add commands, or remove the table"));
        }
        let name = |text: &Text| document.check(text, |name| PackageName::checked_word(name, "test's name"));
        let default_name = || Ok(if table.gpu { "gpu" } else { "test" }.into());
        let tool = |text: &Text| Ok((self.text(text)?, document.span(text)));
        Ok(Test {
            name: table.name.as_ref().map_or_else(default_name, name)?,
            run,
            needs_gpu: table.gpu,
            files: self.test_files(&table.files)?,
            depends: table.depends.iter().map(|text| Reference::parse(document, text)).collect::<Result<_>>()?,
            tools: table.tools.iter().map(tool).collect::<Result<_>>()?,
        })
    }

    fn test_files(&self, texts: &[Text]) -> Result<Vec<TestFile>> {
        let mut files = Vec::<TestFile>::new();
        for text in texts {
            let (typed, span) = (self.text(text)?, self.document().span(text));
            let name = typed.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            if ["", ".", ".."].contains(&name) {
                let error = Error::input(format!("`{typed}` gives no name to copy it under")).at(&span);
                return Err(error.help("name each file or folder that the test reads, such as \"tests/check.c\""));
            }
            if files.iter().any(|other| other.name == name) {
                let error = Error::input(format!("two of the test's files would be copied to `{name}`")).at(&span);
                return Err(error.help("rename one, or name the folders that hold them"));
            }
            files.push(TestFile { path: self.path(text)?, name: name.into(), span });
        }
        Ok(files)
    }
}
