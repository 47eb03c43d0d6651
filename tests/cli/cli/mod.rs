#[cfg(unix)]
mod ask;
mod command_line;
mod first_use;
mod manual;
mod trace;
