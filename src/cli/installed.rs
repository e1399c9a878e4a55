//! Takes the flags that the user has not given from the webhook of a live cluster, so that the two agree.

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};

use super::settings::JudgingArgs;
use super::tell;
use crate::model::{Selector, Str};
use crate::source::api::Api;
use crate::source::custom_kinds;
use crate::source::installed::Installed;

const KINDS_FILE: &str = "workload-kinds-file";
/// The webhook's files are not here, and the webhook hides nodes only from those who may not list them.
const NOT_TAKEN: [&str; 3] = ["policy", KINDS_FILE, "redact-nodes"];

/// The flags of `serve` that bear on an answer. Its mode does not: the commands show what enforcement does.
#[derive(Default, Parser)]
#[command(no_binary_name = true, args_override_self = true)]
pub struct WebhookSettings {
    #[arg(long = "controller-user")]
    pub controller_users: Vec<String>,
    #[command(flatten)]
    pub judging: JudgingArgs,
    /// The webhook is called for a namespace that any of these selectors matches. `None` without a webhook.
    #[arg(skip)]
    pub namespace_selectors: Option<Vec<Selector>>,
}

impl WebhookSettings {
    pub async fn read(api: &Api) -> Result<Self> {
        let Some(installed) = Installed::find(api).await.context("cannot reach the cluster")? else {
            return Ok(Self::default());
        };
        let tell_unread = |what: &str| {
            let unread = format!("the webhook's {what} in {}", installed.namespace);
            tell("note", &format!("{unread} cannot be read, so its answers may differ from these."));
        };
        let arguments = installed.arguments.as_deref();
        let flags = arguments.and_then(|arguments| Self::try_parse_from(known(arguments)).ok());
        let Self { controller_users, mut judging, .. } = flags.unwrap_or_else(|| {
            tell_unread("settings");
            Self::default()
        });
        if arguments.unwrap_or_default().iter().any(|argument| flag_name(argument) == Some(KINDS_FILE)) {
            judging.kinds.of_webhook = installed.kinds_file(api).await?.and_then(|file| custom_kinds::parse(file).ok());
            if judging.kinds.of_webhook.is_none() {
                tell_unread("workload kinds");
            }
        }
        Ok(Self { judging, controller_users, namespace_selectors: Some(installed.namespace_selectors) })
    }
}

fn flag_name(argument: &str) -> Option<&str> {
    argument.strip_prefix("--")?.split('=').next()
}

/// Each flag that is taken, with any value that follows it. The webhook may be of a later version, and have more.
fn known(arguments: &[Str]) -> Vec<&str> {
    let command = WebhookSettings::command();
    let is_taken =
        |name: &str| !NOT_TAKEN.contains(&name) && command.get_arguments().any(|arg| arg.get_long() == Some(name));
    let flags = arguments.chunk_by(|_, next| !next.starts_with('-'));
    let taken = flags.filter(|flag| flag.first().and_then(|first| flag_name(first)).is_some_and(is_taken));
    taken.flatten().map(Str::as_str).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_flags_that_bear_on_an_answer_are_taken() {
        let line = "serve --listen=:1 --mode warn --elastic false --policy /p --later-flag x --assume-request=cpu=1 --redact-nodes";
        let arguments: Vec<Str> = line.split(' ').map(Str::new).collect();
        assert_eq!(known(&arguments), ["--elastic", "false", "--assume-request=cpu=1"]);
    }
}
