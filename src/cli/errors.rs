//! Formats an error as text or as JSON.

use std::ops::Range;

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report};
use serde_json::{Value, json};

use crate::model::{Error, Span, wording};

/// The most characters shown before, in and after a span.
const SHOWN: usize = 160;

pub fn text(error: &Error) -> String {
    let mut text: String = error.parts.iter().map(|part| self::text(part) + "\n").collect();
    text += &format!("error: {}\n", error.message);
    text.extend(error.span.iter().map(underlined));
    text.extend(error.quote.iter().flat_map(|quote| quote.lines()).map(|line| format!("  | {line}\n")));
    text.extend(error.help.iter().map(|help| format!("  help: {}\n", help.trim_end().replace('\n', "\n        "))));
    text
}

fn underlined(span: &Span) -> String {
    let file = &span.file;
    let start = file.text.floor_char_boundary(span.range.start);
    let column = start - file.text[..start].rfind('\n').map_or(0, |end| end + 1);
    let (source, range) = narrowed(&file.text, start - column, start..span.range.end);
    let diagnostic = MietteDiagnostic::new("").with_label(LabeledSpan::underline(range));
    let report = Report::new(diagnostic).with_source_code(NamedSource::new(&file.name, source));
    let mut text = String::new();
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode_nocolor()).with_context_lines(1);
    if handler.render_report(&mut text, report.as_ref()).is_err() {
        return format!("  in {}\n", file.name);
    }
    let lines = text.lines().skip_while(|line| !line.contains('╭')).enumerate();
    let shown = |(index, line): (usize, &str)| match line.rsplit_once(':') {
        // The heading gives the column in the file, not in what is left of the line.
        Some((heading, _)) if index == 0 => format!("{heading}:{}]\n", column + 1),
        _ => format!("{}\n", line.trim_end()),
    };
    lines.map(shown).collect()
}

/// Cuts long lines, and returns the text with the span's new range. A span of several lines is cut to its first.
fn narrowed(text: &str, line_start: usize, range: Range<usize>) -> (String, Range<usize>) {
    let cut = |line: &str| match wording::first_chars(line, SHOWN) {
        start if start.len() < line.len() => format!("{start}…"),
        _ => line.to_owned(),
    };
    let cut_each = |lines: &str| wording::list(lines.split('\n').map(cut), "\n");
    let before = &text[line_start..range.start];
    let lead = wording::last_chars(before, SHOWN);
    let head = cut_each(&text[..line_start]) + if lead.len() < before.len() { "…" } else { "" } + lead;
    let marked = text.get(range.clone()).and_then(|text| text.lines().next()).unwrap_or_default();
    let (shown, rest) = (cut(marked), cut_each(&text[range.start + marked.len()..]));
    let span = head.len()..head.len() + shown.len();
    (head + &shown + &rest, span)
}

pub fn json(error: &Error) -> Value {
    let line = |span: &Span| span.file.text.get(..span.range.start).map(|before| before.split('\n').count());
    json!({
        "message": error.message,
        "help": error.help,
        "file": error.span.as_ref().map(|span| &span.file.name),
        "line": error.span.as_ref().and_then(line),
        "quote": error.quote,
        "parts": error.parts.iter().map(json).collect::<Vec<_>>(),
    })
}
