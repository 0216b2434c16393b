{{- define "normalize" }}{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}

{{- /* Takes a list: the longest length and whether to keep whole words, both optional, and the text. */}}
{{- define "slugify" }}
  {{- $longest := 50 }}{{ if gt (len .) 1 }}{{ $longest = index . 0 }}{{ end }}
  {{- $keepsWords := true }}{{ if gt (len .) 2 }}{{ $keepsWords = index . 1 }}{{ end }}
  {{- $text := include "normalize" (last .) }}
  {{- if not $keepsWords }}{{ $text = trunc $longest $text }}{{ end }}
  {{- $text = regexReplaceAll "[-.]+" $text "-" | trimAll "-" }}
  {{- if and (gt $longest 0) (gt (len $text) $longest) }}
    {{- $text = regexReplaceAll "-[^-]*$" (trunc (int (add1 $longest)) $text) "" | trunc $longest }}
  {{- end }}
  {{- $text }}
{{- end }}

{{- $input := .Files.Get "jobs.json" | mustFromJson }}
results:
{{- range $input.jobs }}
  - "{{ include .file (index $input.parameters (int .parameters) | deepCopy) | b64enc }}"
{{- end }}
