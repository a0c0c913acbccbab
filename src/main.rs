fn main() -> std::process::ExitCode {
    unpend::run()
}
