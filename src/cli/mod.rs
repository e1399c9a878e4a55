//! The command line.

mod audit;
mod auditor;
mod canary;
mod capacity;
mod check;
mod cluster_source;
mod config;
mod demo;
mod input;
mod installed;
mod load;
mod log;
mod output;
mod reference;
mod serve;
mod settings;
mod skipped;
mod snapshot;
mod target;
mod templates;
mod what_if;
mod why;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::model::text::printable;

/// Finds out at apply time whether a workload's pods can be scheduled, and why not.
#[derive(Parser)]
#[command(name = "placement-guard", version, max_term_width = 110)]
#[command(after_help = "\
Examples:
  placement-guard check examples/workloads.yaml --cluster examples/cluster.yaml
  placement-guard why deploy/web
  placement-guard what-if drain worker-1

Exit status: 0 all allowed, 1 something denied, 2 could not run.")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

// A command with flags has its help on its `Args`.
#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Why(why::Args),
    Audit(audit::Args),
    WhatIf(Box<what_if::Args>),
    Capacity(capacity::Args),
    Snapshot(snapshot::Args),
    Templates(templates::Args),
    Serve(Box<serve::Args>),
    Auditor(Box<auditor::Args>),
    Canary(canary::Args),
    /// Start the webhook on loopback with the example cluster, and send it sample reviews
    #[command(after_help = "Example:\n  placement-guard demo")]
    Demo,
    Rules(reference::RulesArgs),
    /// Print the CustomResourceDefinitions
    #[command(after_help = "Example:\n  placement-guard crds | kubectl apply --server-side -f -")]
    Crds,
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  placement-guard completions bash > ~/.local/share/bash-completion/completions/placement-guard"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Allowed = 0,
    Denied = 1,
    CouldNotRun = 2,
}

/// Runs the command line of this process.
pub fn run() -> ExitCode {
    let status = parse().and_then(run_command).unwrap_or_else(|error| {
        tell("error", &describe(&error));
        Status::CouldNotRun
    });
    ExitCode::from(status as u8)
}

/// Parsing ends the process for help, and for a mistake on the command line.
fn parse() -> Result<Command> {
    let given: Vec<OsString> = std::env::args_os().collect();
    let mut command = Cli::command();
    let program = given.first().and_then(|program| Path::new(program).file_stem());
    if program.is_some_and(|name| name == "kubectl-placement_guard") {
        command = command.bin_name("kubectl placement-guard");
    }
    let matches = command.clone().get_matches_from(&given);
    let arguments = config::arguments(&command, given, &matches)?;
    Ok(Cli::from_arg_matches(&command.get_matches_from(arguments))?.command)
}

fn run_command(command: Command) -> Result<Status> {
    match command {
        Command::Check(args) => check::run(&args),
        Command::Why(args) => why::run(&args),
        Command::Audit(args) => audit::run(&args),
        Command::WhatIf(args) => what_if::run(&args),
        Command::Capacity(args) => capacity::run(&args),
        Command::Snapshot(args) => snapshot::run(&args),
        Command::Templates(args) => templates::run(&args),
        Command::Serve(args) => serve::run(&args),
        Command::Auditor(args) => auditor::run(&args),
        Command::Canary(args) => canary::run(&args),
        Command::Demo => demo::run(),
        Command::Rules(args) => reference::rules(&args),
        Command::Crds => reference::crds(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "placement-guard", &mut script);
            print(&String::from_utf8_lossy(&script)).map(|()| Status::Allowed)
        }
    }
}

/// The chain of causes, each said once. The errors of libraries such as kube quote their own causes.
fn describe(error: &anyhow::Error) -> String {
    error
        .chain()
        .map(ToString::to_string)
        .reduce(|text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") })
        .unwrap_or_default()
}

/// Colour reaches only a terminal. A reader that has had enough, such as `head`, is no error.
fn print(text: &str) -> Result<()> {
    match anstream::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes to standard error, which never spoils JSON. A pipeline's runner may take `##[` for a command anywhere in a line.
fn tell(label: &str, message: &str) {
    for line in message.lines() {
        let _ = writeln!(std::io::stderr(), "{label}: {}", printable(line).replace("##[", "## ["));
    }
}

/// The end of an error about a name that does not exist.
fn did_you_mean(guess: Option<impl std::fmt::Display>) -> String {
    guess.map(|guess| format!("; did you mean {guess}?")).unwrap_or_default()
}

/// An API server sends a list a few kilobytes at a time, too little to wake another thread for.
fn runtime() -> Result<tokio::runtime::Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?)
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    runtime()?.block_on(work)
}
