//! A transaction's changes as a few statements over arrays, sent together with its `COMMIT`.

use futures_util::future::{try_join, try_join_all};
use tokio_postgres::types::{ToSql, Type};

use super::session::{Param, Session};
use crate::host::Result;
use crate::host::database::Changes;
use crate::js::Text;

type Column<'a> = (Box<dyn ToSql + Sync + 'a>, Type);

fn bytes<'a, Row>(rows: impl IntoIterator<Item = Row>, cell: impl Fn(Row) -> Option<&'a [u8]>) -> Column<'a> {
    (Box::new(rows.into_iter().map(cell).collect::<Vec<_>>()), Type::BYTEA_ARRAY)
}

fn numbers<'a, Row>(rows: impl IntoIterator<Item = Row>, cell: impl Fn(Row) -> Option<i64>) -> Column<'a> {
    (Box::new(rows.into_iter().map(cell).collect::<Vec<_>>()), Type::INT8_ARRAY)
}

/// If a statement fails, the server turns the `COMMIT` that follows it into a rollback.
pub async fn commit(session: &Session, changes: &Changes, token: &str) -> Result<()> {
    let statements = statements(changes, token);
    let execute = async |(sql, columns): &(&str, Vec<Column<'_>>)| {
        let params: Vec<Param<'_>> = columns.iter().map(|(value, kind)| (&**value as _, kind.clone())).collect();
        session.query(sql, &params).await
    };
    try_join(try_join_all(statements.iter().map(execute)), session.run("COMMIT")).await.map(drop)
}

fn statements<'a>(changes: &'a Changes, token: &'a str) -> Vec<(&'static str, Vec<Column<'a>>)> {
    let Changes { cleared, entries, frames, trims, sweep_at } = changes;
    let deleted: Vec<_> = entries.iter().filter(|(_, entry)| entry.is_none()).map(|(key, _)| key).collect();
    let written: Vec<_> = entries.iter().filter_map(|(key, entry)| Some((key, entry.as_ref()?))).collect();
    let mut statements = Vec::new();

    if !cleared.is_empty() {
        statements.push((
            "DELETE FROM {schema}turnkeep_entries entry USING unnest($1, $2, $3) cleared (channel, first, beyond)
             WHERE entry.channel = cleared.channel AND entry.key >= cleared.first AND entry.key < cleared.beyond",
            vec![
                bytes(cleared, |range| Some(range.channel.as_bytes())),
                bytes(cleared, |range| Some(&range.from)),
                bytes(cleared, |range| Some(&range.to)),
            ],
        ));
    }
    if !deleted.is_empty() {
        statements.push((
            "DELETE FROM {schema}turnkeep_entries entry USING unnest($1, $2) deleted (channel, key)
             WHERE entry.channel = deleted.channel AND entry.key = deleted.key",
            vec![
                bytes(&deleted, |entry| Some(entry.channel.as_bytes())),
                bytes(&deleted, |entry| Some(entry.key.as_bytes())),
            ],
        ));
    }
    if !written.is_empty() {
        statements.push((
            "INSERT INTO {schema}turnkeep_entries SELECT * FROM unnest($1, $2, $3, $4)
             ON CONFLICT (channel, key) DO UPDATE SET value = excluded.value, finished_at = excluded.finished_at",
            vec![
                bytes(&written, |(key, _)| Some(key.channel.as_bytes())),
                bytes(&written, |(key, _)| Some(key.key.as_bytes())),
                bytes(&written, |(_, entry)| Some(&entry.value)),
                numbers(&written, |(_, entry)| entry.finished_at),
            ],
        ));
    }
    if !frames.is_empty() {
        statements.push((
            "INSERT INTO {schema}turnkeep_frames SELECT * FROM unnest($1, $2, $3, $4, $5, $6)",
            vec![
                bytes(frames, |row| Some(row.log.channel.as_bytes())),
                numbers(frames, |row| Some(row.log.kind as i64)),
                numbers(frames, |row| Some(row.position)),
                numbers(frames, |row| row.expires_at),
                bytes(frames, |row| row.frame.audience.as_ref().map(Text::as_bytes)),
                bytes(frames, |row| Some(row.frame.text.as_bytes())),
            ],
        ));
        statements.push(("SELECT pg_notify('turnkeep', $1)", vec![(Box::new(token), Type::TEXT)]));
    }
    if !trims.is_empty() {
        statements.push((
            "DELETE FROM {schema}turnkeep_frames frame USING unnest($1, $2, $3) trimmed (channel, log, keep_from)
             WHERE frame.channel = trimmed.channel AND frame.log = trimmed.log AND frame.position < trimmed.keep_from",
            vec![
                bytes(trims, |(log, _)| Some(log.channel.as_bytes())),
                numbers(trims, |(log, _)| Some(log.kind as i64)),
                numbers(trims, |(_, keep_from)| Some(*keep_from)),
            ],
        ));
    }
    if let Some(now) = sweep_at {
        // Hosts that sweep at once take different rows, and never wait for each other.
        statements.push((
            "DELETE FROM {schema}turnkeep_frames WHERE ctid = ANY (ARRAY(
               SELECT ctid FROM {schema}turnkeep_frames WHERE expires_at <= $1 FOR UPDATE SKIP LOCKED))",
            vec![(Box::new(now), Type::INT8)],
        ));
    }
    statements
}
