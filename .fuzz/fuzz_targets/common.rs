//! What the targets that read YAML share.

/// The YAML library panics on malformed tags. The product catches that and reports bad input.
pub fn allow_panics_of_yaml_library() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|location| location.file().contains("libyaml-safer")) {
            abort(panic);
        }
    }));
}
