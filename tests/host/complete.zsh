# zsh -f complete.zsh FUNCTION-DIRECTORY LINE: prints what a real zsh offers when Tab is pressed after LINE.
zmodload zsh/zpty
export FUNCTIONS=$1 OFFERS=$(mktemp)
export SETUP='
	fpath=($FUNCTIONS $fpath)
	autoload -U compinit
	compinit -u -D
	compadd() {
		local -a found
		if ((${@[(I)-[ADO]]})); then
			builtin compadd "$@"
			return
		fi
		builtin compadd -O found "$@"
		(($#found)) && print -rl -- $found >>$OFFERS
		builtin compadd "$@"
	}
	finish() { print -r "<finished>"; }
	comppostfuncs=(finish)'

zpty shell zsh -f -i
zpty -w shell 'eval $SETUP; print "<"ready">"'
zpty -r shell screen '*<ready>*'
zpty -w -n shell "$2"$'\t'
zpty -r shell screen '*<finished>*'
zpty -d shell
cat $OFFERS
rm $OFFERS
