//! Leaves what tools printed out of a row. That is most of its bytes, and no reader wants it.

/// A shorter string costs less to keep than to think about.
const SHORT_BYTES: usize = 64;

/// Appends `json` to `record` without the long strings in a tool's `state`, except for its `input`.
pub fn append_without(record: &mut Vec<u8>, json: &[u8]) {
    let mut depth = 0;
    // The depths of the objects that hold those two keys, while the reading is inside their values.
    let mut state = None;
    let mut input = None;
    let mut copied = 0;
    let mut at = 0;
    while let Some(found) = memchr::memchr3(b'"', b'{', b'}', &json[at..]) {
        let start = at + found;
        at = start + 1;
        match json[start] {
            b'{' => depth += 1,
            b'}' => {
                depth -= 1;
                state = state.filter(|&holder| holder < depth);
                input = input.filter(|&holder| holder < depth);
            }
            _ => {
                at = end_of_string(json, at);
                let opens_object = json[at..].starts_with(b":{");
                match &json[start..at] {
                    br#""state""# if opens_object && state.is_none() => state = Some(depth),
                    br#""input""# if opens_object && state == Some(depth - 1) => {
                        input = Some(depth);
                    }
                    string if string.len() > SHORT_BYTES && state.is_some() && input.is_none() => {
                        record.extend(&json[copied..start]);
                        record.extend(br#""""#);
                        copied = at;
                    }
                    _ => {}
                }
            }
        }
    }
    record.extend(&json[copied..]);
}

/// Just after the closing quote of a string whose content starts at `from`.
fn end_of_string(json: &[u8], from: usize) -> usize {
    let is_escaped = |quote: usize| {
        let slashes = json[from..quote]
            .iter()
            .rev()
            .take_while(|&&byte| byte == b'\\');
        slashes.count() % 2 == 1
    };
    let mut quotes = memchr::memchr_iter(b'"', &json[from..]).map(|found| from + found);
    quotes
        .find(|&quote| !is_escaped(quote))
        .map_or(json.len(), |quote| quote + 1)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    #[test]
    fn only_long_strings_of_a_tools_state_go() {
        let long = r#"a "quoted" {"state":{ text \"#.repeat(9);
        let row = |output: &str| {
            let state = json!({
                "content": [{ "text": output }],
                "input": { "patchText": long, "state": { "deep": long } },
                "output": output,
                "status": "completed",
            });
            json!({ "content": [{ "state": state }, { "text": long }], "text": long })
        };
        let mut record = Vec::new();
        super::append_without(&mut record, row(&long).to_string().as_bytes());
        assert_eq!(serde_json::from_slice::<Value>(&record).unwrap(), row(""));
    }
}
