//! Real output against the schemas in `docs/schema`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{self, run};

/// The few keywords our schemas use; the smallest validator crate brings two dozen others with it.
/// Stricter than JSON Schema in one way: a field that is not described is an error.
fn validate(root: &Value, schema: &Value, value: &Value) -> Result<(), String> {
    for (keyword, argument) in schema.as_object().unwrap() {
        let options = argument.as_array().map_or(std::slice::from_ref(argument), Vec::as_slice);
        let holds = match keyword.as_str() {
            "$schema" | "$defs" | "title" | "description" => true,
            "const" | "enum" => options.contains(value),
            "minimum" => value.as_f64() >= argument.as_f64(),
            "type" => options.iter().any(|name| name == type_of(value)),
            "required" => options.iter().all(|name| value.get(name.as_str().unwrap()).is_some()),
            "oneOf" => {
                options.iter().filter(|option| validate(root, option, value).is_ok()).count() == 1
            }
            "$ref" => {
                let definition = root.pointer(&argument.as_str().unwrap()[1..]).unwrap();
                validate(root, definition, value).map(|()| true)?
            }
            "items" => {
                let mut items = value.as_array().into_iter().flatten();
                items.try_for_each(|item| validate(root, argument, item)).map(|()| true)?
            }
            "properties" => {
                for (name, field) in value.as_object().into_iter().flatten() {
                    let description =
                        argument.get(name).ok_or(format!("{name} is not described"))?;
                    validate(root, description, field).map_err(|why| format!("{name}: {why}"))?;
                }
                true
            }
            _ => panic!("this validator does not know `{keyword}`"),
        };
        if !holds {
            return Err(format!("{value} breaks {keyword} {argument}"));
        }
    }
    Ok(())
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn assert_described(schema: &str, commands: &[&str]) {
    let schema: Value = serde_json::from_str(schema).unwrap();
    for command in commands {
        let mut document = support::json(&command.split(' ').collect::<Vec<_>>()).1;
        assert_eq!(validate(&schema, &schema, &document), Ok(()), "{command}");
        for wrong in [
            json!({"path": []}),
            json!({"path": [1], "message": ""}),
            json!({"path": [], "message": "", "new": 1}),
        ] {
            document["problems"] = json!([wrong]);
            assert!(validate(&schema, &schema, &document).is_err());
        }
    }
}

#[test]
fn the_inventory_schema_describes_every_field() {
    let commands =
        ["list .", "list . absent.so --sizes --with-libs --exclude src", "list cuda --kernel none"];
    assert_described(include_str!("../../docs/schema/inventory.schema.json"), &commands);
}

#[test]
fn the_report_schema_describes_every_field() {
    let folder = tempfile::tempdir().unwrap();
    let policy = folder.path().join("fatscope.toml");
    fs::write(&policy, run(&["init", "cuda/healthy.so"]).stdout).unwrap();
    let with_policy = format!("check cuda/odd-unit.so --policy {}", policy.display());
    let commands = [
        "check . absent.so --verify --exclude src",
        "check . --gpu A100,H100,gfx90a,gfx1100,pvc --driver 525",
        "diff hip/healthy.so hip/odd-unit.so",
        &with_policy,
    ];
    let schema = include_str!("../../docs/schema/report.schema.json");
    assert_described(schema, &commands);
    for line in run(&["explain"]).stdout.lines().filter(|line| !line.starts_with(' ')) {
        assert!(schema.contains(&format!("\"{}\"", line.split(' ').next().unwrap())), "{line}");
    }
}
