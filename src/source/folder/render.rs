//! Renders a chart or a kustomization with its own tool.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use super::recognise::kustomization_in;
use super::tool::Running;
use super::{chart, shown};
use crate::cluster::kinds::KINDS;
use crate::model::text::truncated;
use crate::model::workload::BUILT_IN;
use crate::source::input_error::{InputError, InputFault};
use crate::source::manifests::{MAX_MEBIBYTES, Manifests};
use crate::source::text_file::TextFile;

/// A proxy address at which nothing can listen.
const NO_PORT: &str = "http://127.0.0.1:0";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Helm,
    Kustomize,
}

#[derive(Clone, Copy)]
pub struct Rendering<'a> {
    pub namespace: &'a str,
    /// How long each chart or kustomization may take.
    pub timeout: Duration,
}

pub struct Renderable {
    pub tool: Tool,
    pub folder: PathBuf,
    /// The folder is a base of another kustomization, and is rendered with that.
    pub is_included: bool,
    /// Rendering would show no more than the folder's files do.
    pub is_read_as_written: bool,
    /// What the tool would read outside the repository, which keeps the folder from being rendered.
    pub outside_source: Option<String>,
}

impl Renderable {
    pub fn new(tool: Tool, folder: &Path) -> Self {
        Self { tool, folder: folder.into(), is_included: false, is_read_as_written: false, outside_source: None }
    }

    pub fn name(&self) -> String {
        let sort = if self.tool == Tool::Helm { "chart" } else { "kustomization" };
        let place = if self.folder == Path::new(".") { "this folder".into() } else { shown(&self.folder) };
        format!("the {sort} in {place}")
    }

    fn program_and_verb(&self) -> (&'static str, &'static str) {
        if self.tool == Tool::Helm { ("helm", "template") } else { ("kubectl", "kustomize") }
    }

    /// Neither tool may take the folder for a flag or for a remote address.
    fn argument(&self) -> PathBuf {
        let is_dotted = self.folder.starts_with(".") || self.folder.starts_with("..");
        if is_dotted { self.folder.clone() } else { Path::new(".").join(&self.folder) }
    }

    /// The command as a user would type it in a shell.
    pub fn command_line(&self) -> String {
        let (program, verb) = self.program_and_verb();
        let folder = self.argument().display().to_string();
        let is_plain = folder.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
        let folder = if is_plain { folder } else { format!("'{}'", folder.replace('\'', r"'\''")) };
        format!("{program} {verb} {folder}")
    }

    /// The outer error means that the tool cannot be run at all. A failure of the tool is among the errors of the result.
    ///
    /// `None` for a chart whose dependencies have not been fetched.
    pub fn render(&self, Rendering { namespace, timeout }: Rendering) -> Result<Option<Manifests>> {
        let (program, verb) = self.program_and_verb();
        let mut command = Command::new(program);
        command.arg(verb).arg(self.argument());
        // A plugin's settings can name an address too, so neither Git nor HTTP is given a way out.
        command.env("GIT_ALLOW_PROTOCOL", "").env_remove("NO_PROXY").env_remove("no_proxy");
        command.envs(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map(|name| (name, NO_PORT)));
        if self.tool == Tool::Helm {
            // An install makes none of the pods of `helm test`.
            command.args(["--skip-tests", &format!("--namespace={namespace}")]);
            // A schema's `$ref` can name any file or address.
            command.arg("--skip-schema-validation");
            // Without a cluster Helm knows no kinds, and a chart that asks for one falls back to a retired version.
            let workloads = BUILT_IN.iter().map(|known| (known.api_version, known.name));
            let others = KINDS.iter().filter(|kind| !kind.is_optional).map(|kind| (kind.api_version, kind.name));
            command.args(workloads.chain(others).map(|(version, kind)| format!("--api-versions={version}/{kind}")));
        }
        let running = Running::start(&mut command)
            .with_context(|| format!("cannot run {program}, which --render needs on your PATH for {}", self.name()))?;
        let unread = |error| Manifests { objects: Vec::new(), errors: vec![error] };
        let failed = |how| unread(InputError::in_file(&self.command_line(), InputFault::ToolFailed(how)));
        let output = match running.finish(timeout) {
            Ok(output) => output,
            Err(error) => return Ok(Some(failed(error.to_string()))),
        };
        let said = String::from_utf8_lossy(&output.stderr);
        let complaint = said.lines().filter(|line| !line.starts_with("# Warning")).collect::<Vec<_>>().join(" ");
        if !output.status.success() && complaint.contains("missing in charts/ directory") {
            return Ok(None);
        }
        if !output.status.success() {
            return Ok(Some(failed(format!("failed: {}", truncated(complaint.trim(), 1000)))));
        }
        let file =
            TextFile::from_stream(&format!("<{}>", self.command_line()), output.stdout.as_slice(), MAX_MEBIBYTES);
        let mut manifests = file.map_or_else(unread, Manifests::of);
        for manifest in &mut manifests.objects {
            manifest.rendered_from = match (self.tool, &manifest.rendered_from) {
                (Tool::Helm, Some(template)) => Some(chart::template_in(&self.folder, template)),
                (Tool::Helm, None) => Some(self.folder.join(chart::FILE_NAME)),
                (Tool::Kustomize, _) => kustomization_in(&self.folder),
            };
        }
        Ok(Some(manifests))
    }
}
