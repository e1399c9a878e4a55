//! Writes the reference pages from the code. Each page's test fails while the page is out of date, and
//! `scripts/update-docs` then rewrites it.

mod chart;
mod commands;
mod reasons;
mod resources;

use snapbox::{Data, assert_data_eq};

/// `source` says where the page's text is written.
fn assert_page_is_current(path: &str, title: &str, source: &str, body: &str) {
    let page = format!("# {title}\n\nThis page is generated from {source} by `scripts/update-docs`.\n\n{body}");
    assert_data_eq!(format!("{}\n", page.trim_end()), Data::read_from(path.as_ref(), None).raw());
}

fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut text = format!("| {} |\n|{}\n", header.join(" | "), "---|".repeat(N));
    for row in rows {
        text += &format!("| {} |\n", row.map(|cell| table_cell(&cell)).join(" | "));
    }
    text + "\n"
}

/// A cell of a Markdown table has to be one line.
fn table_cell(text: &str) -> String {
    text.trim().replace("\n\n", "<br><br>").replace('\n', " ").replace('|', "\\|")
}

fn code(text: impl std::fmt::Display) -> String {
    format!("`{text}`")
}
