//! What a pod template's containers run.

use super::field::Field;

pub struct Container<'d> {
    /// The last part of its image, without the tag.
    pub image_name: &'d str,
    /// Its command, and then its arguments.
    pub words: Vec<&'d str>,
}

/// Those of a workload. A container that cannot be read is left out.
pub fn of<'d>(workload: &Field<'d>) -> impl Iterator<Item = Container<'d>> {
    let containers = workload
        .at(&["spec", "template", "spec", "containers"])
        .items();
    containers
        .unwrap_or_default()
        .into_iter()
        .filter_map(|container| {
            let lists =
                ["command", "args"].map(|key| container.get(key).items().unwrap_or_default());
            Some(Container {
                image_name: image(&container)?.split([':', '@']).next()?,
                words: lists.iter().flatten().filter_map(Field::as_str).collect(),
            })
        })
}

/// Without its registry and its path: `app:1.2` for `registry.example/team/app:1.2`.
pub fn image<'d>(container: &Field<'d>) -> Option<&'d str> {
    container.get("image").as_str()?.rsplit('/').next()
}

impl<'d> Container<'d> {
    /// Whether its image or its command has this name, or one that starts with it.
    pub fn runs(&self, program: &str) -> bool {
        let command = self.words.first().and_then(|it| it.rsplit('/').next());
        self.image_name.starts_with(program) || command.is_some_and(|it| it.starts_with(program))
    }

    /// The value of `--name=value` or `--name value`, with one dash or two.
    pub fn flag(&self, name: &str) -> Option<&'d str> {
        self.words
            .iter()
            .enumerate()
            .rev()
            .find_map(|(position, word)| {
                match word
                    .strip_prefix('-')?
                    .trim_start_matches('-')
                    .strip_prefix(name)?
                {
                    "" => self.words.get(position + 1).copied(),
                    rest => rest.strip_prefix('='),
                }
            })
    }

    /// Whether it only waits.
    pub fn is_idle(&self) -> bool {
        let line = self.words.join(" ");
        let line = line
            .split_once(" -c ")
            .map_or(line.as_str(), |(_, script)| script);
        let is_one_command = !line.contains([';', '&', '|', '\n']);
        let waits = ["sleep ", "/bin/sleep ", "tail -f /dev/null"]
            .iter()
            .any(|it| line.starts_with(it));
        self.image_name.split('-').any(|word| word == "pause") || (waits && is_one_command)
    }
}
