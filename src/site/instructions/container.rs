//! The commands that pull an image and start it with the machine's GPUs.

use minijinja::context;

use super::commands::Commands;
use crate::model::Result;
use crate::repo::{Publication, RepoSettings};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ContainerTool {
    Podman,
    Docker,
    Apptainer,
}

pub struct Image<'a> {
    pub settings: &'a RepoSettings,
    pub base_url: &'a str,
    /// What comes before the publication in the image's name.
    pub prefix: &'a str,
    pub publication: &'a Publication,
    pub image: &'a str,
    pub tag: &'a str,
    pub is_multiarch: bool,
    pub is_plain_http: bool,
    /// The folder of a repository that has no web address, and so no registry until it is served.
    pub folder: Option<&'a str>,
}

pub fn container(tool: ContainerTool, image: &Image<'_>) -> Result<Commands> {
    let Image { settings, base_url, prefix, publication, image, tag, is_multiarch, is_plain_http, folder } = *image;
    let tool = match tool {
        ContainerTool::Podman => "podman",
        ContainerTool::Docker => "docker",
        ContainerTool::Apptainer => "apptainer",
    };
    let values = context!(
        tool, base_url, prefix, is_multiarch, is_plain_http, folder, signed_prefix => settings.signed_image_prefix(),
        name => format!("{prefix}/{publication}/{image}:{tag}"), sif => format!("{image}_{tag}.sif"),
        policy => format!("{}-policy.json", settings.name),
    );
    Commands::render("site/container.sh", &values)
}
