//! `-json`, in LSF's layout.

/// The whole output of `command`. `noun` is the key of the count, such as `JOBS`.
pub fn document(command: &str, noun: &str, records: impl IntoIterator<Item: AsRef<str>>) -> String {
    let (mut text, mut count) = (String::new(), 0);
    for record in records {
        text.extend([if count == 0 { "" } else { "," }, record.as_ref()]);
        count += 1;
    }
    let head = format!("{{\n  \"COMMAND\":\"{command}\",\n  \"{noun}\":{count},\n  \"RECORDS\":[");
    text.insert_str(0, &head);
    text + "\n  ]\n}\n"
}

/// One record of a document. Every value is a string.
pub fn record(pairs: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> String {
    let members = pairs.into_iter().map(|(key, value)| {
        format!("\n      \"{}\":{}", key.as_ref(), serde_json::Value::String(value))
    });
    format!("\n    {{{}\n    }}", members.collect::<Vec<_>>().join(","))
}
