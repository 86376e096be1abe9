#compdef calltrail
# zsh completion for calltrail. It asks the tool for its commands and options.

local tool=${~words[1]} line name action description MATCH MBEGIN MEND
local -a verbs help specs match mbegin mend

verbs=(${(M)${(f)"$($tool --usage 2>/dev/null)"}:#  [a-z]*})
verbs=(${${verbs#  }/ ##/:})
if (( CURRENT > 2 && ${verbs[(I)${(b)words[2]}:*]} )); then
	help=(${(f)"$($tool $words[2] --help 2>/dev/null)"})
	shift words
	(( CURRENT-- ))
else
	help=(${(f)"$($tool live --help 2>/dev/null)"}) # the default command
	if (( CURRENT == 2 )) && [[ $PREFIX != -* && $PREFIX != */* ]]; then
		_describe command verbs && return
	fi
fi

for line in $help; do
	[[ $line =~ '^  (-(.), |    )(--[A-Za-z0-9-]+)(=([^ ]+)|[^ ]*) *(.*)' ]] || continue
	description="[${match[6]//(#m)[][\\]/\\$MATCH}]"
	case $match[5] in
	'') action= ;;
	DIR) action=':directory:_files -/' ;;
	FILE*) action=':file:_files' ;;
	*\|*) action=":value:(${match[5]//\|/ })" ;;
	*) action=":${match[5]//:/\\:}: " ;;
	esac
	specs+=("*$match[3]${action:+=}$description$action")
	[[ -z $match[2] ]] || specs+=("*-$match[2]${action:++}$description$action")
done

case $help[1] in
*PROGRAM*) specs+=('(-)1:program:_command_names -e' '*::arguments:_normal') ;;
*FILE*) specs+=('*:file:_files') ;;
esac
_arguments -s -S $specs
