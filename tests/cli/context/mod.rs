mod new_session;
mod parts;
mod profiles;
mod send_once;
mod subagents;
