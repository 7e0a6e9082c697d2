# Written by scripts/export_programs.py.
kind: program
version: 1
name: "mla_decode"
source: "python/wsmodel/_programs/mla_decode.py"
arguments:
  - {"name": "q", "pointer": "bf16", "align": 16, "storage": 0, "elements": 9437184}
  - {"name": "cache", "pointer": "bf16", "align": 16, "storage": 1, "elements": 603979776}
  - {"name": "o", "pointer": "bf16", "align": 16, "storage": 2, "elements": 8388608}
  - {"name": "lse", "pointer": "fp32", "align": 16, "storage": 3, "elements": 16384}
  - {"name": "batch", "type": "i32", "value": 128, "multiple": 1, "varies": true}
  - {"name": "heads", "type": "i32", "value": 128, "multiple": 1, "varies": true}
  - {"name": "pages", "type": "i32", "value": 128, "multiple": 1, "varies": true}
  - {"name": "scale", "type": "fp32", "value": "0.041666666666666664"}
grid: ["((heads+63)/64)", "1", "batch"]
body: |
  %1:i64 = constant 0 @106
  %2:i64 = constant 0 @106
  %3:i64 = constant 0 @106
  %4:i64 = constant 0 @106
  %5:i32 = argument batch @106
  %6:i32 = argument heads @106
  %7:i32 = argument pages @106
  %8:fp32 = argument scale @106
  %9:i32 = constant 576 @119
  %10:i32 = mul %6 %9 @119
  %11:i32 = program_id 0 @36
  %12:i32 = constant 64 @36
  %13:i32 = mul %11 %12 @36
  %14:i32[64] = iota @36
  %15:i32[64] = add %13 %14 @36 rows
  %16:i32 = program_id 1 @37 part
  %17:i32 = grid_size 1 @37 parts
  %18:i32 = program_id 2 @37
  %19:i64 = convert %18 @37 sequence
  %20:i32[512] = iota @38 latent
  %21:i32[64] = iota @38
  %22:i32 = constant 512 @38
  %23:i32[64] = add %22 %21 @38 rotary
  %24:i64 = convert %10 @39
  %25:i64 = mul %19 %24 @39
  %26:i64[64] = convert %15 @39
  %27:i64 = constant 576 @39
  %28:i64[64] = mul %26 %27 @39
  %29:i64[64] = add %25 %28 @39
  %30:i64[64] = add %1 %29 @39
  %31:i64[512] = convert %20 @41
  %32:i64[64;512] = view %30 0 @41
  %33:i64[64;512] = view %31 1 @41
  %34:i64[64;512] = add %32 %33 @41
  %35:i1[64] = lt %15 %6 @41
  %36:bf16 = constant 0.0 @41
  %37:i64[64;512] = add %34 %1 @41
  %38:i1[64;512] = view %35 0 @41
  %39:bf16[64;512] = load q %37 %38 %36 @41 q_latent
  %40:i64[64] = convert %23 @42
  %41:i64[64;64] = view %30 0 @42
  %42:i64[64;64] = view %40 1 @42
  %43:i64[64;64] = add %41 %42 @42
  %44:i1[64] = lt %15 %6 @42
  %45:bf16 = constant 0.0 @42
  %46:i64[64;64] = add %43 %1 @42
  %47:i1[64;64] = view %44 0 @42
  %48:bf16[64;64] = load q %46 %47 %45 @42 q_rotary
  %49:i32 = constant 64 @44
  %50:i32 = mul %7 %49 @44 length
  %51:i32 = constant 64 @45
  %52:i32 = mul %51 %17 @45
  %53:i32 = constant 1 @45
  %54:i32 = sub %52 %53 @45
  %55:i32 = add %50 %54 @45
  %56:i32 = div %55 %52 @45
  %57:i32 = constant 64 @45
  %58:i32 = mul %56 %57 @45 share
  %59:fp32 = constant -3.4e+38 @48
  %60:fp32[64] = view %59 @48 base
  %61:fp32 = constant 0.0 @48
  %62:fp32[64;64] = view %61 @48 totals
  %63:fp32 = constant 0.0 @49
  %64:fp32[64;512] = view %63 @49 sums
  %65:i32 = mul %16 %58 @50
  %66:i32 = constant 1 @50
  %67:i32 = add %16 %66 @50
  %68:i32 = mul %67 %58 @50
  %69:i32 = min %50 %68 @50
  %70:i32 = constant 64 @50
  %71:i32 %72:fp32[64] %73:fp32[64;64] %74:fp32[64;512] = for %65 %69 %70 %60 %62 %64 @50
  %75:i32[64] = iota @51
  %76:i32[64] = add %71 %75 @51 keys
  %77:i1[64] = lt %76 %50 @52 inside
  %78:i32 = constant 64 @55
  %79:i32 = rem %71 %78 @55
  %80:i32[64] = iota @55
  %81:i32[64] = add %79 %80 @55 tokens
  %82:i64 = convert %7 @56
  %83:i64 = mul %19 %82 @56
  %84:i32 = constant 64 @56
  %85:i32 = div %71 %84 @56
  %86:i64 = convert %85 @56
  %87:i64 = add %83 %86 @56 page
  %88:i64 = constant 36864 @59
  %89:i64 = mul %87 %88 @59
  %90:i64 = add %2 %89 @59
  %91:i64[64] = convert %81 @59
  %92:i64 = constant 576 @59
  %93:i64[64] = mul %91 %92 @59
  %94:i64[64] = add %2 %93 @59
  %95:i64[512] = convert %20 @62
  %96:i64[64;512] = view %94 0 @62
  %97:i64[64;512] = view %95 1 @62
  %98:i64[64;512] = add %96 %97 @62
  %99:bf16 = constant 0.0 @62
  %100:i64[64;512] = add %98 %90 @62
  %101:i1[64;512] = view %77 0 @62
  %102:bf16[64;512] = load cache %100 %101 %99 @62 values
  %103:bf16[512;64] = view %102 1 0 @63
  %104:i64[64] = convert %23 @63
  %105:i64[64;64] = view %94 0 @63
  %106:i64[64;64] = view %104 1 @63
  %107:i64[64;64] = add %105 %106 @63
  %108:bf16 = constant 0.0 @63
  %109:i64[64;64] = add %107 %90 @63
  %110:i1[64;64] = view %77 0 @63
  %111:bf16[64;64] = load cache %109 %110 %108 @63
  %112:bf16[64;64] = view %111 1 0 @63
  %113:fp32 = constant 0.0 @63
  %114:fp32[64;64] = dot %48 %112 %113 @63
  %115:fp32[64;64] = dot %39 %103 %114 @63 scores
  %116:fp32 = constant 1.4426950408889634 @64
  %117:fp32 = mul %8 %116 @64
  %118:fp32[64;64] = mul %115 %117 @64 scores
  %119:i32 = constant 64 @65
  %120:i32 = add %71 %119 @65
  %121:i1 = lt %50 %120 @65
  if %121 @65
  %122:fp32 = constant -inf @66
  %123:i1[64;64] = view %77 1 @66
  %124:fp32[64;64] = select %123 %118 %122 @66 scores
  else %124 @65
  %125:fp32[64;64] = end %118 @65
  %126:fp32[64;64] = view %72 0 @67
  %127:fp32[64;64] = sub %125 %126 @67
  %128:fp32[64;64] = exp2 %127 @67 weights
  %129:fp32 = constant 16.0 @69
  %130:i1[64;64] = lt %129 %128 @69
  %131:u32[64;64] = convert %130 @69
  %132:i32[64;64] = convert %131 @69
  %133:i32[64] = reduce max 1 %132 @69
  %134:i32 = reduce max 0 %133 @69
  %135:i1 = convert %134 @69
  if %135 @69
  %136:fp32[64] = reduce max 1 %125 @70
  %137:fp32[64] = max %72 %136 @70 new_base
  %138:fp32[64;64] = view %137 0 @71
  %139:fp32[64;64] = sub %125 %138 @71
  %140:fp32[64;64] = exp2 %139 @71 weights
  %141:fp32[64] = sub %72 %137 @71
  %142:fp32[64] = exp2 %141 @71 kept
  %143:fp32[64;64] = view %142 0 @72
  %144:fp32[64;64] = mul %73 %143 @72 totals
  %145:fp32[64;512] = view %142 0 @72
  %146:fp32[64;512] = mul %74 %145 @72 sums
  else %137 %144 %146 %140 @69
  %147:fp32[64] %148:fp32[64;64] %149:fp32[64;512] %150:fp32[64;64] = end %72 %73 %74 %128 @69
  %151:bf16[64;64] = convert %150 @73
  %152:fp32[64;512] = dot %151 %102 %149 @73 sums
  %153:fp32[64;64] = add %148 %150 @74 totals
  %154:fp32[64] %155:fp32[64;64] %156:fp32[64;512] = end %147 %153 %152 @50
  %157:fp32[64] = reduce add 1 %155 @75 total
  %158:i64 = convert %17 @76
  %159:i64 = mul %19 %158 @76
  %160:i64 = convert %16 @76
  %161:i64 = add %159 %160 @76
  %162:i64 = convert %6 @76
  %163:i64 = mul %161 %162 @76
  %164:i64[64] = convert %15 @76
  %165:i64[64] = add %163 %164 @76 place
  %166:i64[64] = add %4 %165 @77
  %167:fp32[64] = log2 %157 @77
  %168:fp32[64] = add %154 %167 @77
  %169:fp32 = constant 1.4426950408889634 @77
  %170:fp32[64] = div %168 %169 @77
  %171:i1[64] = lt %15 %6 @77
  %172:i64[64] = add %166 %4 @77
  store lse %172 %171 %170 @77
  %173:i64 = constant 512 @79
  %174:i64[64] = mul %165 %173 @79
  %175:i64[64] = add %3 %174 @79
  %176:i64[512] = convert %20 @79
  %177:i64[64;512] = view %175 0 @79
  %178:i64[64;512] = view %176 1 @79
  %179:i64[64;512] = add %177 %178 @79
  %180:fp32 = constant 0.0 @80
  %181:i1[64] = lt %180 %157 @80
  %182:fp32 = constant 1.0 @80
  %183:fp32[64] = div %182 %157 @80
  %184:fp32 = constant 0.0 @80
  %185:fp32[64] = select %181 %183 %184 @80
  %186:fp32[64;512] = view %185 0 @80
  %187:fp32[64;512] = mul %156 %186 @80
  %188:i1[64] = lt %15 %6 @81
  %189:bf16[64;512] = convert %187 @78
  %190:i64[64;512] = add %179 %3 @78
  %191:i1[64;512] = view %188 0 @78
  store o %190 %191 %189 @78
