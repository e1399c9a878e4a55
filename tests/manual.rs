//! The manual's commands run and print what it shows, and its links lead somewhere.
//!
//! `scripts/update-docs` rewrites the output, the picture and the generated files.
#![cfg(test)]

mod common;

use std::path::{Path, PathBuf};
use std::process::Command;

use common::{read, run};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TextMergeStream};
use snapbox::{Data, assert_data_eq};
use textwrap::WordSplitter;

/// What `wc -w` may count in the README and the pages under docs/ that are not generated.
const MAX_WORDS: usize = 12_000;
const PICTURE_COLUMNS: usize = 100;

fn pages_under(roots: &[&str]) -> Vec<PathBuf> {
    let files = roots.iter().flat_map(walkdir::WalkDir::new).map(|entry| entry.unwrap().into_path());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

fn all_pages() -> Vec<PathBuf> {
    let others = ["CHANGELOG.md", "CONTRIBUTING.md", "certs/README.md", "charts", "tests/corpus/README.md"];
    [pages_under(&["README.md", "docs"]), pages_under(&others)].concat()
}

fn text_of(page: &Path) -> String {
    read(page.to_str().unwrap())
}

fn assert_file_is_current(path: &str, content: String) {
    assert_data_eq!(content, Data::read_from(path.as_ref(), None).raw());
}

fn code_blocks(page: &Path, language: &str) -> Vec<String> {
    let text = text_of(page);
    let mut events = TextMergeStream::new(Parser::new(&text));
    let mut blocks = Vec::new();
    while let Some(event) = events.next() {
        if event == Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language.into())))
            && let Some(Event::Text(code)) = events.next()
        {
            blocks.push(code.into_string());
        }
    }
    blocks
}

fn lines_of_code(page: &Path, language: &str) -> Vec<String> {
    code_blocks(page, language).concat().lines().map(String::from).collect()
}

#[test]
fn console_blocks_show_what_their_commands_print() {
    let cases = trycmd::TestCases::new();
    cases.register_bin("cat", Path::new("/bin/cat"));
    for page in all_pages() {
        let commands: Vec<_> =
            lines_of_code(&page, "console").into_iter().filter(|line| line.starts_with("$ ")).collect();
        // trycmd would skip a program that it does not know, so such an example belongs in a `text` block.
        for command in &commands {
            assert!(command.starts_with("$ placement-guard ") || command.starts_with("$ cat "), "{command}");
        }
        if !commands.is_empty() {
            cases.case(page);
        }
    }
    cases.run();
}

#[test]
fn commands_without_output_run_on_the_examples_or_have_valid_flags() {
    let lines: Vec<String> = all_pages().iter().flat_map(|page| lines_of_code(page, "sh")).collect();
    let commands =
        lines.iter().flat_map(|line| line.split(" | ")).filter_map(|one| one.strip_prefix("placement-guard "));
    let mut answers = 0;
    for command in commands {
        let arguments = command.split(['>', '#']).next().unwrap().trim().replace('\'', "");
        if arguments.contains("examples/") {
            let done = run(&arguments, "");
            assert!(done.status != Some(2) && !done.stdout.is_empty(), "{command}: {}", done.stderr);
            answers += 1;
        } else {
            // The flags before `--help` are parsed, and no cluster is asked.
            let done = run(&format!("{arguments} --help"), "");
            assert_eq!(done.status, Some(0), "{command}: {}", done.stderr);
        }
    }
    assert!(answers > 0);
}

#[test]
fn the_policies_and_workload_kinds_in_the_manual_can_be_read() {
    let mut files = 0;
    for block in pages_under(&["docs"]).iter().flat_map(|page| code_blocks(page, "yaml")) {
        let (flag, file) = if block.contains("kind: PlacementPolicy") {
            ("--policy", block)
        } else if block.starts_with("spec:") {
            let header = "apiVersion: placement-guard.io/v1alpha1\nkind: PlacementPolicy\nmetadata: {name: part}";
            ("--policy", format!("{header}\n{block}"))
        } else if block.contains("- group:") {
            ("--workload-kinds-file", block)
        } else {
            continue;
        };
        let done = run(&format!("check examples/checkout-fixed.yaml --cluster examples/cluster.yaml {flag} -"), &file);
        assert_eq!(done.status, Some(0), "{file}{}", done.stderr);
        files += 1;
    }
    assert!(files > 0);
}

#[test]
fn the_picture_in_the_readme_is_current() {
    let arguments = "check examples/checkout.yaml --cluster examples/cluster.yaml";
    let mut command = Command::new(env!("CARGO_BIN_EXE_placement-guard"));
    let output = command.args(arguments.split(' ')).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR").output().unwrap();
    let screen = format!("$ placement-guard {arguments}\n{}", String::from_utf8(output.stdout).unwrap());
    let wrapping = textwrap::Options::new(PICTURE_COLUMNS)
        .subsequent_indent("           ")
        .word_splitter(WordSplitter::NoHyphenation);
    let wrapped = Vec::from_iter(screen.lines().map(|line| textwrap::fill(line, &wrapping))).join("\n");
    assert_file_is_current(
        "docs/check.svg",
        anstyle_svg::Term::new().palette(anstyle_svg::WIN10_CONSOLE).render_svg(&wrapped),
    );
}

#[test]
fn the_files_that_the_program_prints_are_current() {
    assert_file_is_current("charts/placement-guard/crds/crds.yaml", run("crds", "").stdout);
    assert_file_is_current("docs/reference/rules.md", run("rules --markdown", "").stdout);
}

/// The anchor of each heading, as GitHub makes it.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches(['#', ' ']).chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    text_of(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in all_pages() {
        for event in Parser::new_ext(&text_of(&page), Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) = event else {
                continue;
            };
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let is_found = target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|one| one == anchor));
            if !is_found && !link.starts_with("https://") {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_manual_is_short() {
    let pages = pages_under(&["README.md", "docs"]).into_iter().map(|page| text_of(&page));
    let written = pages.filter(|text| !text.lines().nth(2).unwrap().starts_with("This page is generated"));
    let words: usize = written.map(|text| text.split_whitespace().count()).sum();
    assert!(words <= MAX_WORDS, "{words} words");
}
