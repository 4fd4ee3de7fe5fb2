//! The `fairpolicy` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    fairpolicy::cli::run(std::env::args_os()).into()
}
