//! The `sdkpack` command.

fn main() -> std::process::ExitCode {
    sdkpack::cli::main()
}
