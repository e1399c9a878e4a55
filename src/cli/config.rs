//! `.placement-guard.yaml`, which holds flags by their names. A flag on the command line wins.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use serde_json::Value;

use super::tell;
use crate::model::Json;
use crate::model::text::{nearest, quoted};
use crate::source::folder::repository::Repository;
use crate::source::manifests::walk;
use crate::source::text_file::TextFile;
use crate::source::yaml::{self, Document, Duplicate};

const FILE_NAMES: [&str; 2] = [".placement-guard.yaml", ".placement-guard.yml"];
const MAX_MEBIBYTES: u64 = 1;
/// The flags that the file may hold. A pull request can edit it, so none chooses credentials or runs a program.
const KEYS: [&str; 23] = [
    "exclude",
    "mode",
    "cluster",
    "no-cluster",
    "namespace",
    "fail-on-warning",
    "fail-on-unknown",
    "policy",
    "elastic",
    "transient-taint",
    "autoscaler-namespace",
    "no-auto-provisioning",
    "node-grace",
    "assume-toleration",
    "assume-resource",
    "assume-request",
    "redact-nodes",
    "workload-kind",
    "workload-kinds-file",
    "exclude-namespace",
    "namespace-selector",
    "object-selector",
    "controller-user",
];
/// The hidden flag that the file's `exclude` becomes, so that the results can say what it has left out.
pub const EXCLUDE_BY_CONFIG: &str = "exclude-by-config";
/// The keys whose values are paths, which start from the config file's folder.
const PATH_KEYS: [&str; 4] = ["cluster", "exclude", "policy", "workload-kinds-file"];

#[derive(clap::Args)]
#[command(next_help_heading = "Where else flags come from")]
pub struct ConfigArgs {
    /// Read flags from this file, instead of the repository's .placement-guard.yaml
    ///
    /// That file is looked for in the working folder, and above it up to the root of the Git repository. Its keys are
    /// the names of flags, and its paths are relative to it. It takes the flags under "Policies and assumptions" and
    /// "The webhook's settings", and `cluster`, `no-cluster`, `namespace`, `exclude`, `mode`, `fail-on-warning` and
    /// `fail-on-unknown`. A command ignores the keys that it has no flag for.
    ///
    /// A pull request can edit the file. So it cannot choose credentials, run a program or name a file outside the
    /// repository, and what its `exclude` leaves out counts as not judged.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Ignore .placement-guard.yaml
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
}

/// The arguments of the process, and those of the file that its subcommand takes and was not given.
pub fn arguments(command: &Command, given: Vec<OsString>, matches: &ArgMatches) -> Result<Vec<OsString>> {
    let Some((name, matches)) = matches.subcommand() else { return Ok(given) };
    let Some(subcommand) = command.find_subcommand(name) else { return Ok(given) };
    if flag(subcommand, "no-config").is_none() || matches.get_flag("no_config") {
        return Ok(given);
    }
    let named = matches.get_one::<PathBuf>("config").cloned();
    let is_named = named.is_some();
    let Some(path) = named.or_else(find) else { return Ok(given) };
    let folder = path.parent().unwrap_or(Path::new(""));
    // A file that nobody has named may be a pull request's, and what it has us read can end up in a comment.
    let repository = (!is_named).then(|| Repository::around([&Path::new(".").join(folder)]));
    let leaves = |path: &Path| repository.as_ref().is_some_and(|repository| repository.is_left_by(path));
    ensure!(!leaves(&path), "{} leads out of its repository; if that is meant, name it with --config", path.display());
    let file = TextFile::read(&path, MAX_MEBIBYTES)?;
    let document = read(&file)?;

    let parse = |added: &[OsString]| command.clone().try_get_matches_from(with_added(&given, added));
    let mut added = Vec::new();
    for (key, value) in document.value.entries().filter(|(_, value)| !value.is_null()) {
        let offset = document.spans.child(key).map_or(0, |spans| spans.range.start);
        let at_key = |problem: String| file.error_at(offset, problem);
        ensure!(KEYS.contains(&key.as_str()), at_key(unknown(key)));
        // `what-if` is about named nodes, so it ignores the file's `redact-nodes`.
        let is_taken = |arg: &&Arg| {
            matches.value_source(arg.get_id().as_str()) != Some(ValueSource::CommandLine)
                && (name, key.as_str()) != ("what-if", "redact-nodes")
        };
        let Some(arg) = flag(subcommand, key).filter(is_taken) else { continue };
        let own = as_flags(key, arg, value, folder).map_err(|fault| at_key(format!("{key} {fault}")))?;
        if parse(&own[..own.len().min(1)]).is_err_and(|error| error.kind() == ErrorKind::ArgumentConflict) {
            continue;
        }
        if PATH_KEYS.contains(&key.as_str()) && key != "exclude" {
            let named = value.items().iter().chain([value]).filter_map(Value::as_str).map(|text| folder.join(text));
            let mut read = named.flat_map(|path| walk(&path).flatten());
            let fault = "leads out of the repository, so it has to be on the command line";
            ensure!(!read.any(|entry| leaves(entry.path())), at_key(format!("{key} {fault}")));
        }
        if key == "cluster" {
            tell("note", &format!("the cluster is read from the file that {} names.", file.name));
        }
        added.extend(own);
        if let Err(error) = parse(&added) {
            let text = error.to_string();
            let complaint =
                text.split("\n\n").next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
            bail!(at_key(complaint.trim_start_matches("error: ").into()));
        }
    }
    Ok(with_added(&given, &added))
}

fn flag<'a>(command: &'a Command, name: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|arg| arg.get_long() == Some(name))
}

/// What follows `--` is no flag.
fn with_added(given: &[OsString], added: &[OsString]) -> Vec<OsString> {
    let (before, after) = given.split_at(given.iter().position(|argument| argument == "--").unwrap_or(given.len()));
    [before, added, after].concat()
}

/// Looks for the config file in the working folder, or above it as far as the root of its Git repository.
fn find() -> Option<PathBuf> {
    let depth = std::env::current_dir().ok()?.ancestors().position(|folder| folder.join(".git").exists());
    let folders = (0..=depth.unwrap_or(0)).map(|up| std::iter::repeat_n("..", up).collect::<PathBuf>());
    folders.flat_map(|folder| FILE_NAMES.map(|name| folder.join(name))).find(|path| path.is_file())
}

fn read(file: &TextFile) -> Result<Document> {
    let mut documents = yaml::read_all(file)?.into_iter().filter(|document| !document.value.is_null());
    let Some(document) = documents.next() else { return Ok(Document::default()) };
    if let Some(second) = documents.next() {
        bail!(file.error_at(second.spans.range.start, "the file may have only one document"));
    }
    Duplicate::ensure_none(&document.duplicates, file)?;
    let expected = "expected lines such as \"cluster: snapshot.json\"";
    ensure!(document.value.is_object(), file.error_at(document.spans.range.start, expected));
    Ok(document)
}

fn unknown(key: &str) -> String {
    if ["render", "server-dry-run", "kubeconfig", "context"].contains(&key) {
        return format!("{key} has to be on the command line, since a pull request can edit this file");
    }
    match nearest(key.trim_start_matches('-'), KEYS).or((key == "strict").then_some("fail-on-warning")) {
        Some(guess) => format!("unknown key {}; did you mean {guess}?", quoted(key)),
        None => format!("unknown key {}; the keys are {}", quoted(key), KEYS.join(", ")),
    }
}

/// The error completes a sentence that starts with the key.
fn as_flags(key: &str, arg: &Arg, value: &Value, folder: &Path) -> Result<Vec<OsString>, &'static str> {
    if !arg.get_action().takes_values() {
        let is_on = value.as_bool().ok_or("must be true or false")?;
        return Ok(Vec::from_iter(is_on.then(|| format!("--{key}").into())));
    }
    let texts: Vec<String> = match value {
        Value::Bool(_) if key == "elastic" => vec![value.to_string()],
        Value::Object(requests) if key == "assume-request" => requests
            .iter()
            .map(|(name, amount)| format!("{name}={}", amount.as_str().map_or(amount.to_string(), Into::into)))
            .collect(),
        Value::Array(items) => items.iter().map(text).collect::<Result<_, _>>()?,
        single => vec![text(single)?],
    };
    let as_flag = |text: String| {
        let mut flag = OsString::from(format!("--{}=", if key == "exclude" { EXCLUDE_BY_CONFIG } else { key }));
        flag.push(if PATH_KEYS.contains(&key) { folder.join(text).into_os_string() } else { text.into() });
        flag
    };
    Ok(texts.into_iter().map(as_flag).collect())
}

fn text(value: &Value) -> Result<String, &'static str> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Bool(_) | Value::Number(_) => Err("must be a string; put it in quotes"),
        _ => Err("takes a value as the flag does, or a list of such values"),
    }
}
