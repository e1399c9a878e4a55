//! The same program, under the name by which kubectl finds `kubectl placement-guard`.

fn main() -> std::process::ExitCode {
    placement_guard::run()
}
