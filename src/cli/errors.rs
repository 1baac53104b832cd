//! An error as people read it, and as programs do.

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report};
use serde_json::{Value, json};

use crate::model::{Error, Place};

pub fn text(error: &Error) -> String {
    let mut text: String = error.parts.iter().map(|part| self::text(part) + "\n").collect();
    text += &format!("error: {}\n", error.message);
    text.extend(error.place.iter().map(underlined));
    text.extend(error.quote.iter().flat_map(|quote| quote.lines()).map(|line| format!("  | {line}\n")));
    text.extend(error.help.iter().map(|help| format!("  help: {}\n", help.trim_end().replace('\n', "\n        "))));
    text
}

fn underlined(place: &Place) -> String {
    let (file, start) = (&place.file, place.span.start);
    // Of a table or a long string, the first line is enough.
    let first_line = file.text.get(place.span.clone()).and_then(|text| text.lines().next()).unwrap_or_default();
    let diagnostic = MietteDiagnostic::new("").with_label(LabeledSpan::underline(start..start + first_line.len()));
    let report = Report::new(diagnostic).with_source_code(NamedSource::new(&file.name, file.text.clone()));
    let mut text = String::new();
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode_nocolor()).with_context_lines(1);
    match handler.render_report(&mut text, report.as_ref()) {
        Ok(()) => {
            text.lines().skip_while(|line| !line.contains('╭')).map(|line| format!("{}\n", line.trim_end())).collect()
        }
        Err(_) => format!("  in {}\n", file.name),
    }
}

pub fn json(error: &Error) -> Value {
    let line = |place: &Place| place.file.text.get(..place.span.start).map(|before| before.split('\n').count());
    json!({
        "message": error.message,
        "help": error.help,
        "file": error.place.as_ref().map(|place| &place.file.name),
        "line": error.place.as_ref().and_then(line),
        "quote": error.quote,
        "parts": error.parts.iter().map(json).collect::<Vec<_>>(),
    })
}
