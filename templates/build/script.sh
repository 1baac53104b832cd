cd {{ source | sh }}
{{ run }}
