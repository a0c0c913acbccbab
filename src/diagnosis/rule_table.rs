//! Declaring a table of rules.

/// Makes an enum of the rules, which implement the trait and are recognised from the evidence that the head names. With
/// a further type, that of their `propose`, it lists those functions too.
macro_rules! rules {
    ($(#[$doc:meta])* $table:ident: $rule:ident, $evidence:ty; $($module:ident::$name:ident,)*) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub enum $table {
            $($name($module::$name),)*
        }

        impl $table {
            pub const ENTRIES: &[&[$crate::diagnosis::entry::Entry]] = &[$($module::ENTRIES,)*];

            /// Each rule that applies, in the order of the table. A rule is only asked when its turn comes.
            pub fn recognise<'e>(evidence: &'e $evidence) -> impl Iterator<Item = Self> + 'e {
                const RULES: &[fn(&$evidence) -> Option<$table>] =
                    &[$(|evidence| <$module::$name as $rule>::recognise(evidence).map($table::$name),)*];
                RULES.iter().filter_map(move |recognise| recognise(evidence))
            }

            pub fn rule(&self) -> &dyn $rule {
                match self {
                    $(Self::$name(rule) => rule,)*
                }
            }
        }
    };
    ($(#[$doc:meta])* $table:ident: $rule:ident, $evidence:ty, $proposer:ty; $($module:ident::$name:ident,)*) => {
        rules! { $(#[$doc])* $table: $rule, $evidence; $($module::$name,)* }

        impl $table {
            pub const PROPOSERS: &[$proposer] = &[$(<$module::$name as $rule>::propose,)*];
        }
    };
}

pub(super) use rules;
