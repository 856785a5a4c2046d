use std::process::ExitCode;

fn main() -> ExitCode {
    fatscope::cli::main()
}
