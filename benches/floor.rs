//! F, the floor: the least that a process which saves something durably can cost.

/// Opens the database that its argument names, with the ledger's settings, and commits one row.
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: floor DATABASE")?;
    // Like the ledger, it keeps SQLite's defaults: journal mode DELETE and synchronous FULL.
    rusqlite::Connection::open(path)?.execute_batch(
        "PRAGMA secure_delete = ON; BEGIN IMMEDIATE; INSERT INTO rows VALUES ('one short row'); \
         COMMIT",
    )?;
    Ok(())
}
