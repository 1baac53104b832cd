{% macro text(words) %}"{{ words | replace("\\", "\\\\") | replace('"', '\\"') }}"{% endmacro %}
-- Lmod prefers this to the Tcl file beside it, which it cannot read from a path that has a space.
whatis({{ text(summary) }})
conflict("{{ name }}")

local root = capture("readlink -f -- '" .. myFileName():gsub("'", "'\\''") .. "'")
for _ = 1, {{ depth }} do
    root = root:gsub("/[^/]*$", "")
end

prepend_path("PATH", root .. "/bin")
prepend_path("CMAKE_PREFIX_PATH", root)
prepend_path("CPATH", root .. "/include")
for _, lib in ipairs({root .. "/lib", root .. "/lib64"}) do
    if isDir(lib) then
        prepend_path("PKG_CONFIG_PATH", lib .. "/pkgconfig")
        prepend_path("LIBRARY_PATH", lib)
        -- Last, so that a target's own libraries come first, whichever module was loaded last.
        append_path("LD_LIBRARY_PATH", lib)
    end
end
{% if gfx %}
local own = root .. "/targets/{{ gfx }}"
for _, lib in ipairs({own .. "/lib", own .. "/lib64"}) do
    if isDir(lib) then
        prepend_path("LD_LIBRARY_PATH", lib)
    end
end
if isDir(own .. "/bin") then
    -- Without a priority, the shared folder moves in front when another module names it again.
    prepend_path({"PATH", own .. "/bin", priority = 10})
end
{% endif %}
{% for variable, pieces in variables | items %}
setenv("{{ variable }}", {% for piece in pieces %}{{ "" if loop.first else " .. root .. " }}{{ text(piece) }}{% endfor %})
{% endfor %}
