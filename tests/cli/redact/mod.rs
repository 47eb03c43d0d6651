mod forms;
mod privacy;
#[cfg(unix)]
mod secret_paths;
