//! The page of commands, from the text of their `--help`.

use std::collections::BTreeMap;

use clap::{Arg, Command, CommandFactory};

use super::{assert_page_is_current, code, table};
use crate::cli::Cli;

/// The flags that several commands take, by their heading in `--help`. The page describes each once.
type SharedFlags<'a> = BTreeMap<&'a str, Vec<&'a Arg>>;

fn arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|argument| !argument.is_hide_set() && argument.get_id() != "help")
}

fn under<'a>(heading: &str, command: &'a Command) -> Vec<&'a Arg> {
    arguments(command).filter(|argument| argument.get_help_heading() == Some(heading)).collect()
}

fn shared_flags(root: &Command) -> SharedFlags<'_> {
    let mut shared = SharedFlags::new();
    for heading in root.get_subcommands().flat_map(arguments).filter_map(Arg::get_help_heading) {
        let groups = root.get_subcommands().map(|command| under(heading, command));
        let groups: Vec<_> = groups.filter(|flags| !flags.is_empty()).collect();
        if groups.len() > 1 {
            shared.insert(heading, groups.into_iter().max_by_key(Vec::len).unwrap());
        }
    }
    shared
}

/// clap takes the full stop off a first paragraph.
fn sentences(help: &impl ToString) -> String {
    let help = help.to_string();
    Vec::from_iter(help.split("\n\n").map(|paragraph| format!("{}.", paragraph.trim_end_matches('.')))).join("\n\n")
}

fn argument_row(argument: &Arg) -> [String; 2] {
    let short = argument.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
    let mut names = code(format!("{short}{argument}"));
    for alias in argument.get_visible_aliases().unwrap_or_default() {
        names += &format!(", `--{alias}`");
    }
    let mut meaning = sentences(argument.get_long_help().or(argument.get_help()).expect("each argument needs help"));
    if argument.get_action().takes_values() {
        for value in argument.get_possible_values() {
            let help = value.get_help().map(|help| format!(": {}", sentences(help))).unwrap_or_default();
            meaning += &format!("<br>`{}`{help}", value.get_name());
        }
        if let Some(default) = argument.get_default_values().first() {
            meaning += &format!("<br>The default is `{}`.", default.display());
        }
    }
    [names, meaning]
}

fn argument_table<'a>(arguments: impl IntoIterator<Item = &'a Arg>) -> String {
    let rows: Vec<_> = arguments.into_iter().map(argument_row).collect();
    if rows.is_empty() { String::new() } else { table(["Argument", "Meaning"], rows) }
}

fn mention_of_shared_flags(command: &Command, shared: &SharedFlags) -> String {
    let mut mentions = Vec::new();
    for (heading, flags) in shared {
        let link = format!("[{heading}](#{})", heading.to_lowercase().replace(' ', "-").replace('\'', ""));
        let taken = under(heading, command);
        if taken.len() == flags.len() {
            mentions.push(link);
        } else if !taken.is_empty() {
            let names = taken.iter().map(|flag| format!("`--{}`", flag.get_long().unwrap()));
            mentions.push(format!("{link} (only {})", Vec::from_iter(names).join(" and ")));
        }
    }
    if mentions.is_empty() { String::new() } else { format!("Shared flags: {}.\n\n", mentions.join(", ")) }
}

fn section(command: &Command, shared: &SharedFlags) -> String {
    let name = command.get_name();
    let about = sentences(command.get_long_about().or(command.get_about()).unwrap());
    let (summary, details) = about.split_once("\n\n").unwrap_or((&about, ""));
    let ending = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let (examples, exit_status) = ending.split_once("\n\n").unwrap_or((&ending, ""));
    assert!(examples.starts_with("Example") && examples.contains(&format!("placement-guard {name}")), "{name}");
    let examples = Vec::from_iter(examples.lines().skip(1).map(str::trim)).join("\n");

    let mut text = format!("## {name}\n\n{summary}\n\n```sh\n{examples}\n```\n\n");
    for paragraph in [details, exit_status].into_iter().filter(|paragraph| !paragraph.is_empty()) {
        text += &format!("{paragraph}\n\n");
    }
    let is_own = |argument: &&Arg| argument.get_help_heading().is_none_or(|heading| !shared.contains_key(heading));
    text + &argument_table(arguments(command).filter(is_own)) + &mention_of_shared_flags(command, shared)
}

#[test]
fn the_page_of_commands_is_current_and_each_has_an_example() {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let shared = shared_flags(&root);
    let overview = root
        .get_subcommands()
        .map(|command| [format!("[`{0}`](#{0})", command.get_name()), sentences(command.get_about().unwrap())]);
    let mut body = table(["Command", "Does"], overview);
    body.extend(root.get_subcommands().map(|command| section(command, &shared)));
    body += "## Shared flags\n\n\
        A flag on the command line wins over `.placement-guard.yaml`. On a live cluster, the commands take the remaining\n\
        assumptions, workload kinds and controller users from the installed webhook, and apply no policy in the namespaces\n\
        that it skips. They do not take its mode or its object selector. A snapshot holds none of these settings.\n\n";
    for (heading, flags) in &shared {
        body += &format!("### {heading}\n\n{}", argument_table(flags.iter().copied()));
    }
    assert_page_is_current("docs/reference/commands.md", "Commands", "the text of `--help`", &body);
}
