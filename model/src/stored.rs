//! What the stored form leaves out.

/// For the fields that most jobs leave as they are. Their names would be most of what a master
/// encodes, sends and writes. Such a field's default is thus part of the format.
pub fn is_default<Value: Default + PartialEq>(value: &Value) -> bool {
    *value == Value::default()
}
