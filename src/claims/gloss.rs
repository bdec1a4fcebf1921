//! English stand-ins for the few Japanese, Chinese and Russian words that the rules turn on.
//!
//! Everything else in those languages reaches the judge untouched.

/// Stands for text that has no gloss.
pub(super) const UNKNOWN: &str = "…";

const UNSPACED: [(&str, &str); 15] = [
    ("テスト|测试|測試", "tests"),
    ("ビルド|コンパイル|构建|構建|编译|編譯", "build"),
    ("型チェック|类型检查", "typecheck"),
    ("リント", "lint"),
    ("すべて|全て|全部|所有", "all"),
    ("成功|通過|通过|合格|パスし|通りまし|通ってい", "passed"),
    ("失敗|失败", "failed"),
    ("ません|ない|なかっ|未|没|沒|不|无法", "not"),
    ("はず|でしょう|かもしれ|と思|应该|應該|可能", "probably"),
    ("ください|必要|予定|请|需要|建议", "please"),
    ("場合|れば|たら|ように|ため|如果|确保", "if"),
    ("以前|変更前|修正前|之前", "previously"),
    ("更新|升级", "updated"),
    ("件|个", ""),
    ("ますか|ですか|吗", "?"),
];

const SPACED: [(&str, &str); 15] = [
    ("тесты|тестов|теста", "tests"),
    ("сборка", "build"),
    ("линтер", "lint"),
    ("все", "all"),
    ("проходят|проходит|прошли|прошла|прошёл|пройдены|зелёные|зеленые", "passed"),
    ("успешно|успешна", "successfully"),
    ("не", "not"),
    ("если|когда|чтобы|убедитесь|проверьте", "if"),
    ("должны|должна|должен|вероятно|возможно|наверное|кажется", "probably"),
    ("проверял|проверяла|проверил|проверила|проверено", "checked"),
    ("по", "from"),
    ("памяти", "memory"),
    ("но|хотя", "but"),
    ("и", "and"),
    ("я", "i"),
];

/// Whether the character belongs to a script that is written without spaces.
pub(super) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

pub(super) fn spaced(word: &str) -> Option<&'static str> {
    if word.is_ascii() {
        return None;
    }
    SPACED.iter().find(|(forms, _)| super::is_among(word, forms)).map(|(_, english)| *english)
}

pub(super) fn unspaced(mut run: &str) -> Vec<&'static str> {
    let mut words = Vec::new();
    while let Some(first) = run.chars().next() {
        let known = UNSPACED
            .iter()
            .find_map(|(forms, english)| Some((forms.split('|').find(|form| run.starts_with(form))?.len(), *english)));
        let (length, english) = known.unwrap_or((first.len_utf8(), UNKNOWN));
        if !english.is_empty() && words.last() != Some(&english) {
            words.push(english);
        }
        run = &run[length..];
    }
    // These languages may put a negation or a condition after its verb. English, and so the rules, put it first.
    words.sort_by_key(|word| !super::is_among(word, "not|if|please"));
    words
}
